import json

import cv2
import pytest

from builders import texture, write_coco, write_rows, write_sequence
from mottrack import InputError
from mottrack.learning.datasets import DatasetReader
from mottrack.learning.schedule import Schedule


def write_jde(folder, labels):
    for name in ("images", "labels_with_ids"):
        (folder / "set" / name).mkdir(parents=True)
    cv2.imwrite(str(folder / "set/images/a.jpg"), texture(200, 100))
    (folder / "set/labels_with_ids/a.txt").write_text(labels)
    (folder / "set.train").write_bytes(b"set\\images\\a.jpg\r\n\r\n")
    return folder / "set.train"


def test_three_formats_mix_and_keep_their_identities_apart(tmp_path):
    jde = write_jde(tmp_path, "0 1 0.5 0.5 0.1 0.4\n0 -1 0.2 0.5 0.1 0.4\n")
    reader = DatasetReader(tmp_path / "frames", frame_step=10)
    paths = [write_coco(tmp_path / "coco", 2), write_sequence(tmp_path / "mot"), jde]
    images = reader.read([str(path) for path in paths])
    assert [image.identities.tolist() for image in images] == [[0, 1], [2, 3], [4, 5], [4, 5], [6, -1]]
    assert images[3].boxes[0].tolist() == [32, 10, 52, 50] and images[4].boxes[0].tolist() == [90, 30, 110, 70]
    assert reader.identity_count == 7 and all(image.path.is_file() for image in images)


def test_crowds_reflections_and_hidden_people_are_ignored_and_cars_are_background(tmp_path):
    folder = write_sequence(tmp_path / "mot", frames=1)
    kinds = [(1, 1, 1), (0, 7, 1), (1, 1, 0.1), (0, 12, 1), (0, 3, 1)]
    write_rows(folder / "gt/gt.txt", [(1, n, 1 + n, 1, 9, 9, *kind) for n, kind in enumerate(kinds)])
    (image,) = DatasetReader(tmp_path / "frames").read([str(folder)])
    assert image.boxes[:, 0].tolist() == [0, 1] and image.ignored[:, 0].tolist() == [2, 3]

    coco = json.loads((path := write_coco(tmp_path / "coco", 1)).read_text())
    coco["annotations"][0]["iscrowd"] = 1
    path.write_text(json.dumps(coco))
    (image,) = DatasetReader(tmp_path).read([str(path)])
    assert len(image.boxes) == len(image.ignored) == 1


@pytest.mark.parametrize(("text", "message"), [("{", "not COCO JSON"), ("[]", "not COCO JSON"), ("{}", "categories")])
def test_bad_json(tmp_path, text, message):
    (tmp_path / "a.json").write_text(text)
    with pytest.raises(InputError, match=message):
        DatasetReader(tmp_path).read([str(tmp_path / "a.json")])


def test_jde_labels_in_pixels_are_refused(tmp_path):
    with pytest.raises(InputError, match="a.txt, line 1.*fractions"):
        DatasetReader(tmp_path).read([str(write_jde(tmp_path, "0 1 100 50 20 40"))])


def test_milestones_cut_the_rate_tenfold():
    schedule = Schedule(epochs=60, milestones=[30, 50], warmup_steps=3)
    assert [schedule.rate_factor(step, 10) for step in (0, 299, 300, 500)] == pytest.approx([0.25, 1, 0.1, 0.01])
