"""Inputs that tests build for themselves."""

import csv
import json
import subprocess
from fractions import Fraction

import av
import cv2
import numpy as np
from hypothesis import strategies as st

from mottrack import Detections


def box(x, y=100, width=40, height=100):
    return [x, y, x + width, y + height]


def feed(tracker, *boxes, score=0.97, **more):
    return tracker.update(Detections(list(boxes), [score] * len(boxes), **more))


def box_arrays(most=12, extent=100):
    """Boxes on a coarse lattice, so that touching edges and exact ties are common."""
    place, side = st.integers(-10, extent), st.integers(1, 40)
    rows = st.lists(st.tuples(place, place, side, side), max_size=most)
    return rows.map(lambda found: np.array([box(*row) for row in found], dtype=float).reshape(-1, 4))


def texture(width, height, seed=0):
    coarse = np.random.default_rng(seed).integers(0, 256, (height // 12 + 2, width // 12 + 2, 3), dtype=np.uint8)
    return cv2.resize(coarse, (width, height), interpolation=cv2.INTER_CUBIC)


def write_video(path, images, rate=25, codec="libx264", pixels="yuv420p", times=None, rotation=0, options=None):
    with av.open(str(path.absolute()), "w", options=options or {}) as container:
        stream = container.add_stream(codec, rate, {"g": "10"})
        stream.height, stream.width = images[0].shape[:2]
        stream.pix_fmt = pixels
        if rotation:
            stream.set_display_rotation(rotation)
        if times is not None:
            stream.codec_context.time_base = Fraction(1, 1000)
        for index, image in enumerate(images):
            frame = av.VideoFrame.from_ndarray(image, format="bgr24")
            if times is not None:
                frame.pts, frame.time_base = round(times[index] * 1000), Fraction(1, 1000)
            container.mux(stream.encode(frame))
        container.mux(stream.encode(None))
    return path


def moving_texture(count, width=160, height=120):
    return [np.roll(texture(width, height), 2 * index, axis=1) for index in range(count)]


def write_rows(path, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(",".join(map(str, row)) + "\n" for row in rows))
    return path


def read_rows(path):
    return np.loadtxt(path, delimiter=",", ndmin=2)


def write_sequence(folder, frames=20, video=True):
    """Two objects that walk side by side, with exact detections and ground truth."""
    rows = [(n, i, 11 + 2 * n, 11 + 50 * (i - 1), 20, 40) for n in range(1, frames + 1) for i in (1, 2)]
    write_rows(folder / "gt" / "gt.txt", [(*row, 1, -1, -1, -1) for row in rows])
    write_rows(folder / "det" / "det.txt", [(n, -1, *rest, 0.97) for n, _, *rest in rows])
    (folder / "seqinfo.ini").write_text(f"[Sequence]\nframeRate=25\nseqLength={frames}\n")
    if video:
        write_video(folder / "video.mp4", moving_texture(frames))
    return folder


def write_coco(folder, count=4):
    """Images with two upright, brightly coloured 'people' each."""
    rng, images, annotations = np.random.default_rng(0), [], []
    (folder / "images").mkdir(parents=True)
    for index in range(count):
        image = texture(128, 128, index) // 4
        for half in (0, 64):
            x, y, width, height = (int(v) for v in rng.integers([half + 2, 4, 22, 50], [half + 30, 50, 32, 72]))
            image[y : y + height, x : x + width] = rng.permutation([255, rng.integers(256), 60])
            annotations.append({"image_id": index, "category_id": 7, "bbox": [x, y, width, height], "iscrowd": 0})
        cv2.imwrite(str(folder / "images" / f"{index}.png"), image)
        images.append({"id": index, "file_name": f"{index}.png"})
    categories = [{"id": 7, "name": "person"}, {"id": 1, "name": "car"}]
    (folder / "coco.json").write_text(
        json.dumps({"images": images, "annotations": annotations, "categories": categories})
    )
    return folder / "coco.json"


def write_noisy_dataset(folder, count=6, frames=40, video=False):
    """Sequences of four objects whose detections jitter, and vanish for long enough to cost SORT its IDs."""
    for index in range(count):
        rng, sequence = np.random.default_rng(index), folder / f"s{index}"
        rows = [(n, i, 5 + 35 * i + n / 4, 20 + 9 * i, 20, 40) for n in range(1, frames + 1) for i in range(4)]
        write_rows(sequence / "gt" / "gt.txt", [(*row, 1, -1, -1, -1) for row in rows])
        seen = [(n, -1, *(rest + rng.normal(0, 0.7, 4)).round(2), 0.9) for n, i, *rest in rows if not 0 < n - 8 * i < 6]
        write_rows(sequence / "det" / "det.txt", seen)
        (sequence / "seqinfo.ini").write_text(f"[Sequence]\nframeRate=25\nseqLength={frames}\n")
        if video:
            write_video(sequence / "video.mp4", moving_texture(frames))
    return folder


def read_csv(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def run_program(*command, status=0, **options):
    done = subprocess.run([str(word) for word in command], capture_output=True, text=True, check=False, **options)
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout + done.stderr
