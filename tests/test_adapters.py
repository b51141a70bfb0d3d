import json
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import supervision
import torch
from torchvision.models.detection import ssdlite320_mobilenet_v3_large

import mottrack
from builders import box, write_rows, write_sequence
from mottrack import Detections, InputError

BOXES = np.array([box(0), box(100)], dtype=np.float32)


@pytest.mark.parametrize("count", [0, 2])
def test_supervision_in_and_out(count):
    given = supervision.Detections(BOXES, confidence=np.array([0.9, 0.8]), class_id=np.array([3, 5]))[:count]
    tracks = mottrack.create_tracker("motion").update(Detections.from_supervision(given))
    found = tracks.to_supervision()
    assert found.tracker_id.tolist() == [1, 2][:count] and found.class_id.tolist() == [3, 5][:count]
    assert np.allclose(found.xyxy, given[found["detection_index"]].xyxy)
    supervision.BoxAnnotator().annotate(np.zeros((300, 300, 3), np.uint8), found)
    table = tracks.to_pandas(frame=7)
    assert table[["frame", "id", "x2", "class_id"]].to_numpy().tolist() == [[7, 1, 40, 3], [7, 2, 140, 5]][:count]


def test_a_torchvision_models_output():
    outputs = ssdlite320_mobilenet_v3_large(weights=None, weights_backbone=None).eval()([torch.rand(3, 64, 64)])
    found = Detections.from_torchvision(outputs)
    assert (
        found.boxes.tolist() == outputs[0]["boxes"].tolist() and found.classes.tolist() == outputs[0]["labels"].tolist()
    )
    with pytest.raises(InputError, match="2 images"):
        Detections.from_torchvision(outputs * 2)


def test_the_fields_of_an_ultralytics_result():
    boxes = SimpleNamespace(xyxy=torch.tensor(BOXES), conf=torch.tensor([0.5, 1]), cls=torch.tensor([2.0, 0.0]))
    for result in (SimpleNamespace(boxes=boxes), [SimpleNamespace(boxes=None, obb=boxes)]):
        found = Detections.from_ultralytics(result)
        assert found.classes.tolist() == [2, 0] and found.scores.tolist() == [0.5, 1] and (found.boxes == BOXES).all()


def test_classes_are_filtered_and_indices_stay_the_callers():
    tracker = mottrack.create_tracker("motion", "classes=[5]")
    tracks = tracker.update(Detections(BOXES, classes=[3, 5]))
    assert tracks.detection_index.tolist() == [1] and tracker.dropped == 0
    for preset, message in (("motion", "takes numbers"), ("afos", "Choose from: person")):
        with pytest.raises(InputError, match=message):
            mottrack.create_tracker(preset, "classes=car")


def test_json_lines_have_every_frame_with_its_time(cli):
    write_rows(write_sequence(Path("a"), frames=3, video=False) / "det/det.txt", [(1, -1, 6, 6, 20, 40, 1, 3)])
    cli("track", "a", "detections=det.txt", "jsonl=true", "output=out")
    lines = [json.loads(line) for line in Path("out/a.jsonl").read_text().splitlines()]
    assert [(line["frame"], line["time"]) for line in lines] == [(1, 0), (2, 0.04), (3, 0.08)]
    assert lines[0]["tracks"] == [{"id": 1, "box": [5, 5, 25, 45], "score": 1, "class_id": 3, "class_name": None}]
