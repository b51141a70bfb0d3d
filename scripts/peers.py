"""The peers, with their telemetry off. They are GPL or AGPL in part, so install them in an environment of their own.

peers.py track PEER DATASET RESULTS DETECTIONS   writes results, and prints the microseconds per update
peers.py yolo VIDEO FORMAT                       prints the frames per second of YOLO26n's predict
"""

import configparser
import os
import sys
import tempfile
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import numpy as np

Update = Callable[[np.ndarray], Iterable[Any]]  # from rows of x1, y1, x2, y2, score, class to x1, y1, x2, y2, id


def ours(preset: str) -> Update:
    import mottrack

    tracker = mottrack.create_tracker(preset)

    def update(rows: np.ndarray) -> Iterable[Any]:
        tracks = tracker.update(mottrack.Detections(rows[:, :4], rows[:, 4]))
        return np.column_stack([tracks.boxes, tracks.ids])

    return update


def roboflow(name: str, **settings: Any) -> Update:
    import supervision
    import trackers

    tracker = getattr(trackers, name)(**settings)

    def update(rows: np.ndarray) -> Iterable[Any]:
        found = tracker.update(supervision.Detections(rows[:, :4], None, rows[:, 4], rows[:, 5].astype(int)))
        return np.column_stack([found.xyxy, found.tracker_id])[found.tracker_id >= 0] if len(found) else []

    return update


def boxmot(name: str) -> Update:
    import boxmot

    options = (("use_cmc", False), ("use_embeddings", False))
    return boxmot.create_tracker(boxmot.trackers.TrackerSpec(name=name, options=options)).update


def ultralytics(name: str) -> Update:
    from ultralytics import utils
    from ultralytics.engine.results import Boxes
    from ultralytics.trackers.track import TRACKER_MAP

    settings = utils.YAML.load(utils.ROOT / f"cfg/trackers/{name}.yaml") | {"gmc_method": None, "with_reid": False}
    tracker = TRACKER_MAP[name](utils.IterableSimpleNamespace(**settings))
    return lambda rows: tracker.update(Boxes(rows, (1080, 1920)))


PEERS: dict[str, Callable[[], Update]] = {
    "mottrack": lambda: ours("motion"),  # for its time through the same steps
    "trackers ByteTrack": lambda: roboflow("ByteTrackTracker"),
    "trackers BoT-SORT": lambda: roboflow("BoTSORTTracker", enable_cmc=False),
    "BoxMOT BoT-SORT": lambda: boxmot("botsort"),
    "BoxMOT OccluBoost": lambda: boxmot("occluboost"),
    "Ultralytics TrackTrack": lambda: ultralytics("tracktrack"),
}


def track(peer: str, dataset: str, results: str, detections: str) -> float:
    Path(results).mkdir(parents=True, exist_ok=True)
    times = []
    for folder in sorted(path.parent for path in Path(dataset).glob("*/seqinfo.ini")):
        (info := configparser.ConfigParser()).read(folder / "seqinfo.ini")
        table, update, lines = np.loadtxt(folder / "det" / detections, delimiter=",", ndmin=2), PEERS[peer](), []
        table[:, 4:6] += table[:, 2:4]
        for number in range(1, info.getint("Sequence", "seqLength") + 1):
            rows = np.pad(table[table[:, 0] == number, 2:7], ((0, 0), (0, 1))).astype(np.float32)
            start, tracks = time.perf_counter(), update(rows)
            times.append(time.perf_counter() - start)
            lines += [f"{number},{i:.0f},{x},{y},{r - x},{b - y},1,-1,-1,-1\n" for x, y, r, b, i, *_ in tracks]
        Path(results, f"{folder.name}.txt").write_text("".join(lines))
    return 1e6 * float(np.mean(times[30:]))


def yolo(video: str, runtime: str) -> float:
    """With decoding, but without loading and warming up. Its weights are random, and find nothing to post-process."""
    import torch
    from ultralytics import YOLO

    os.chdir(os.environ["YOLO_CONFIG_DIR"])  # where the export may leave its files
    model = YOLO("yolo26n.yaml")
    if runtime == "openvino":  # at the size that it pads a 4:3 video to in torch
        model = YOLO(model.export(format="openvino", imgsz=(480, 640)), task="detect")
    frames = model.predict(video, imgsz=(480, 640), device="cpu", stream=True, verbose=False)
    for _ in range(20):
        next(frames)
    torch.set_num_threads(len(os.sched_getaffinity(0)))  # it would leave one core out
    start = time.perf_counter()
    return sum(1 for _ in frames) / (time.perf_counter() - start)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as settings_folder:
        os.environ.update(YOLO_OFFLINE="1", YOLO_AUTOINSTALL="false", YOLO_CONFIG_DIR=settings_folder)
        sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]
        commands: dict[str, Callable[..., float]] = {"track": track, "yolo": yolo}
        print(commands[sys.argv[1]](*sys.argv[2:]))
