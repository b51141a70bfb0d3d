"""Labelled images in one form, from COCO JSON, JDE-style lists, ILSVRC-VID and folders of sequences."""

import json
from collections import defaultdict
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
from PIL import Image as Pillow

from mottrack.arrays import Floats, Image, Ints
from mottrack.errors import InputError, require
from mottrack.geometry import areas, around, from_corner_and_size
from mottrack.io.files import read_text, written_whole
from mottrack.io.images import as_jpeg, read_image, resize
from mottrack.io.sources import Sequence, find_sequences
from mottrack.io.truth import read_truth

# MOT16/17/20 classes: pedestrians, people on vehicles and static people; distractors, reflections and crowds.
_MOT_PEOPLE = (1, 2, 7)
_MOT_UNCLEAR = (8, 12, 13)
_MIN_VISIBILITY = 0.25
_VID_EDGES = ("xmin", "ymin", "xmax", "ymax")


@dataclass(frozen=True)
class LabelledImage:
    """An image's targets. Identities count from 0 over all datasets read together; -1 is unlabelled."""

    path: Path
    boxes: Floats
    identities: Ints
    ignored: Floats  # regions that are neither target nor background
    is_still: bool = False  # its identities occur in no other image
    kinds: tuple[Hashable, ...] = ()  # each target's category, where the dataset has several


class DatasetReader:
    """Reads datasets one after another, and keeps their identities apart."""

    def __init__(self, frame_folder: Path, category: str | None = "person", frame_step: int = 1) -> None:
        """`category` picks from COCO files; None takes all.

        Frames of videos are extracted into `frame_folder`. Of a sequence, every `frame_step`-th frame is kept.
        """
        require(frame_step >= 1, "frame_step must be at least 1.")
        self._frame_folder, self._category, self._frame_step = frame_folder, category, frame_step
        self._identities: dict[Hashable, int] = {}
        self._videos = 0

    @property
    def identity_count(self) -> int:
        return len(self._identities)

    def read(self, paths: list[str]) -> list[LabelledImage]:
        images = []
        for path in (Path(text).expanduser() for text in paths):
            require(path.exists(), f"The dataset {path} does not exist.")
            if path.is_dir():
                reader = self._read_vid if "Annotations" in path.absolute().parts else self._read_sequences
            else:
                reader = self._read_coco if path.suffix.lower() == ".json" else self._read_jde
            found = list(reader(path))
            require(
                any(len(image.boxes) for image in found),
                f"The dataset {path} has no {self._category or 'object'} boxes.",
            )
            images += found
        return images

    def _label(self, path: Path, boxes: Floats, keys: list[Hashable | None], ignored: Floats) -> LabelledImage:
        usable = np.isfinite(boxes).all(axis=1) & (areas(boxes) > 0)
        known = self._identities
        identities = [-1 if key is None else known.setdefault(key, len(known)) for key in keys]
        return LabelledImage(path, boxes[usable], np.array(identities, dtype=np.int64)[usable], ignored)

    def _read_coco(self, path: Path) -> Iterator[LabelledImage]:
        try:
            coco = json.loads(read_text(path))
            category = self._category and self._category.lower()
            wanted = {entry["id"] for entry in coco["categories"] if category in (None, entry["name"].strip().lower())}
            known = ", ".join(repr(entry["name"]) for entry in coco["categories"][:8])
            kinds: dict[Hashable, list[Hashable]] = defaultdict(list)
            names = {entry["id"]: str(entry["file_name"]) for entry in coco["images"]}
            boxes: dict[tuple[Hashable, bool], list[Floats]] = defaultdict(list)
            for entry in coco["annotations"]:
                if entry["category_id"] in wanted:
                    require(entry["image_id"] in names, f"an annotation names the unknown image {entry['image_id']!r}")
                    box = np.array(entry["bbox"], dtype=float).reshape(4)
                    is_crowd = bool(int(entry.get("iscrowd") or 0))
                    require(np.isfinite(box).all(), f"the image {entry['image_id']!r} has the box {entry['bbox']}")
                    if box[2:].min() > 0:
                        boxes[entry["image_id"], is_crowd].append(box)
                        kinds[entry["image_id"]] += [entry["category_id"]] * (not is_crowd)
        except KeyError as error:
            raise InputError(f"{path} is not COCO JSON: the field {error} is missing.") from None
        except (ValueError, TypeError, AttributeError) as error:
            raise InputError(f"{path} is not COCO JSON: {error}") from None
        require(wanted, f"{path} has no category {self._category!r}. Set model.category to one of: {known} ...")
        split = path.stem.rpartition("_")[2]  # annotations/instances_val2017.json lies beside val2017/
        folders = [path.parent / "images", path.parent, path.parent / split, path.parent.parent / split]
        for image_id, name in names.items():
            targets, crowds = (from_corner_and_size(np.reshape(boxes[image_id, c], (-1, 4))) for c in (False, True))
            keys: list[Hashable | None] = [(path, image_id, index) for index in range(len(targets))]
            image = self._label(_locate(name, folders, path), targets, keys, crowds)
            yield replace(image, is_still=True, kinds=tuple(kinds[image_id]))

    def _read_vid(self, path: Path) -> Iterator[LabelledImage]:
        """A folder under ILSVRC's Annotations, whose images lie at the same place under Data."""
        for file in sorted(path.absolute().rglob("*.xml"))[:: self._frame_step]:
            try:
                objects = ElementTree.parse(file).findall("object")
                edges = [[float(entry.findtext(f"bndbox/{edge}", "")) for edge in _VID_EDGES] for entry in objects]
            except (ElementTree.ParseError, ValueError) as error:
                raise InputError(f"{file} is not an ILSVRC-VID annotation: {error}") from None
            keys: list[Hashable | None] = [(file.parent, entry.findtext("trackid")) for entry in objects]
            image = _counterpart(file, "Annotations", "Data").with_suffix(".JPEG")
            yield self._label(image, np.reshape(edges, (-1, 4)), keys, np.empty((0, 4)))

    def _read_sequences(self, path: Path) -> Iterator[LabelledImage]:
        for sequence in find_sequences(path):
            if sequence.ground_truth is None or not sequence.has_pixels:
                raise InputError(f"{sequence.path} needs ground truth, and images or a video, to train on.")
            truth = read_truth(sequence.ground_truth)
            classes = truth.classes()
            if classes is None:
                targets = truth.column(7, 1) != 0
                unclear = ~targets
            else:
                people, visibility = np.isin(classes, _MOT_PEOPLE), truth.column(9, 1)
                targets = people & ((visibility >= _MIN_VISIBILITY) | (visibility < 0))
                unclear = (people & ~targets) | np.isin(classes, _MOT_UNCLEAR)
            frames, ids, boxes = truth.frames, truth.ids, truth.boxes()
            for number, image in self._frame_files(sequence):
                rows = np.arange(*np.searchsorted(frames, [number, number + 1]))
                kept = rows[targets[rows]]
                keys: list[Hashable | None] = [(sequence.path, i) if i >= 0 else None for i in ids[kept].tolist()]
                yield self._label(image, boxes[kept], keys, boxes[rows[unclear[rows]]])

    def _frame_files(self, sequence: Sequence) -> Iterator[tuple[int, Path]]:
        if sequence.images:
            yield from list(enumerate(sequence.images, 1))[:: self._frame_step]
            return
        # Training draws frames at random, which a video file can't serve quickly.
        self._videos += 1
        folder = self._frame_folder / f"{self._videos}-{sequence.name}"
        folder.mkdir(parents=True, exist_ok=True)
        for number, _, image in sequence.read():
            if (number - 1) % self._frame_step == 0:
                path = folder / f"{number:06}.jpg"
                if not path.exists():
                    with written_whole(path) as partial:
                        partial.write_bytes(as_jpeg(image))
                yield number, path

    def _read_jde(self, path: Path) -> Iterator[LabelledImage]:
        for name in filter(None, map(str.strip, read_text(path).splitlines())):
            image = _locate(name, [path.parent, path.parent.parent], path)
            require("images" in image.parts, f"{path} lists {name}, which is not under a folder named images.")
            rows = _read_jde_labels(_counterpart(image, "images", "labels_with_ids").with_suffix(".txt"))
            try:
                with Pillow.open(image) as header:
                    centres, sizes = rows[:, 2:4] * header.size, rows[:, 4:6] * header.size
            except OSError:
                raise InputError(f"{image} is not a readable image.") from None
            keys: list[Hashable | None] = [(path, i) if i >= 0 else None for i in rows[:, 1].tolist()]
            yield self._label(image, around(centres, sizes), keys, np.empty((0, 4)))


def _counterpart(path: Path, folder: str, other: str) -> Path:
    """`path` with the last `folder` in it replaced."""
    parts = list(path.parts)
    parts[len(parts) - 1 - parts[::-1].index(folder)] = other
    return Path(*parts)


def _locate(name: str, folders: list[Path], dataset: Path) -> Path:
    for folder in folders:
        if (path := folder / name.replace("\\", "/")).is_file():
            return path
    raise InputError(f"{dataset} names the image {name[:200]!r}, which is not in {' or '.join(map(str, folders))}.")


def _read_jde_labels(path: Path) -> Floats:
    rows = []
    for number, line in enumerate(read_text(path).splitlines(), 1):
        if line.strip():
            try:
                rows.append(np.array(line.split(), dtype=float).reshape(6))
                require((np.abs(rows[-1][2:]) <= 3).all(), "pixels in place of fractions")
            except ValueError:
                raise InputError(
                    f"{path}, line {number}: expected class, identity, and the box's centre x, centre y, "
                    "width and height as fractions of the image."
                ) from None
    return np.reshape(rows, (-1, 6))


class ImageCache:
    """Decoded images, shrunk to a largest side, and kept while they fit in a budget."""

    def __init__(self, max_side: int, gigabytes: float) -> None:
        require(max_side >= 32, "model.max_image_side must be at least 32.")
        self._max_side, self._free_bytes = max_side, gigabytes * 1e9
        self._kept: dict[Path, tuple[Image, float]] = {}

    def load(self, path: Path) -> tuple[Image, float]:
        """The image, which must not be changed, and the factor by which it was shrunk."""
        if path in self._kept:
            return self._kept[path]
        image = read_image(path)
        zoom = min(1.0, self._max_side / max(image.shape[:2]))
        image = resize(image, max(1, round(image.shape[1] * zoom)), max(1, round(image.shape[0] * zoom)))
        if image.nbytes <= self._free_bytes:
            self._kept[path] = image, zoom
            self._free_bytes -= image.nbytes
        return image, zoom
