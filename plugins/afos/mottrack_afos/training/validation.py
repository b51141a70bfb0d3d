"""Scores on held-out images, and the calibration of detection scores."""

from collections.abc import Iterable

import numpy as np
import torch
from torch.nn import functional

from mottrack.arrays import Bools, Floats, Ints, Vectors
from mottrack.geometry import areas, iou_matrix, shared_areas
from mottrack.runtime.eager import TorchEngine
from mottrack.runtime.engines import Engine
from mottrack_afos.graphs import graphs_of
from mottrack_afos.network import AfosNetwork
from mottrack_afos.predictor import Prediction, Suppression
from mottrack_afos.training.augment import Augmentation, Scene, random_view

_MAX_EMBEDDINGS = 4000  # every pair is compared
_MIN_TO_CALIBRATE = 50  # true and false detections each


def validate(
    network: AfosNetwork, scenes: Iterable[tuple[Scene, bool]], input_size: tuple[int, int], calibrate: bool
) -> dict[str, float]:
    """Return AP50 and TPR at FAR 0.1 in percent, and perhaps calibrate.  Each scene says if it is a still."""
    network.calibration.copy_(torch.tensor([1.0, 0.0]))
    engines: list[Engine] = [TorchEngine(graph.module, network.mean.device) for graph in graphs_of(network)]
    rng = np.random.default_rng(0)
    second_view = Augmentation(scale=[0.7, 1.1], target_size=[])
    scores, overlaps, embeddings, identities, target_count = [], [], [], [], 0
    for scene, is_still in scenes:
        prediction = Prediction(engines, scene.image, input_size)
        boxes, confidences, _ = prediction.detect(Suppression(min_score=0.05))
        ious, counted = match_detections(boxes, scene.boxes, scene.ignored)
        scores.append(confidences[counted])
        overlaps.append(ious[counted])
        target_count += len(scene.boxes)
        embeddings.append(prediction.embed(scene.boxes))
        identities.append(scene.identities)
        if is_still:  # its people appear nowhere else, so an augmented view supplies the matching pairs
            view = random_view(scene, scene.image.shape[1], scene.image.shape[0], second_view, rng)
            embeddings.append(Prediction(engines, view.image, input_size).embed(view.boxes))
            identities.append(view.identities)
    all_scores, all_overlaps = np.concatenate(scores), np.concatenate(overlaps)
    if calibrate and min((all_overlaps > 0).sum(), (all_overlaps == 0).sum()) >= _MIN_TO_CALIBRATE:
        network.calibration.copy_(fit_calibration(all_scores, all_overlaps))
    results = {"AP50": 100 * average_precision(all_scores, all_overlaps > 0, target_count)}
    rate = true_positive_rate(np.concatenate(embeddings), np.concatenate(identities), false_accept_rate=0.1)
    return results if rate is None else results | {"TPR@FAR=0.1": 100 * rate}


def match_detections(boxes: Floats, targets: Floats, ignored: Floats) -> tuple[Floats, Bools]:
    """For detections sorted best first: the IoU with the target that each claims (or 0), and whether it counts."""
    claimed = np.zeros(len(boxes))
    ious = iou_matrix(boxes, targets)
    for index in range(len(boxes) if len(targets) else 0):
        target = ious[index].argmax()
        if ious[index, target] >= 0.5:
            claimed[index] = ious[index, target]
            ious[:, target] = 0
    excused = (shared_areas(boxes[:, None], ignored) >= 0.5 * areas(boxes)[:, None]).any(axis=1)
    return claimed, (claimed > 0) | ~excused


def average_precision(scores: Floats, correct: Bools, target_count: int) -> float:
    """The area under the precision envelope."""
    hits = correct[np.argsort(-scores, kind="stable")]
    precision = hits.cumsum() / np.arange(1, len(hits) + 1)
    return float(np.maximum.accumulate(precision[::-1])[::-1][hits].sum() / target_count)


def true_positive_rate(embeddings: Vectors, identities: Ints, false_accept_rate: float) -> float | None:
    """The share of same-identity pairs accepted at the cosine that accepts the given share of other pairs."""
    rows = np.flatnonzero(identities >= 0)
    if len(rows) > _MAX_EMBEDDINGS:
        rows = np.random.default_rng(0).choice(rows, _MAX_EMBEDDINGS, replace=False)
    first, second = np.triu_indices(len(rows), 1)
    cosines = (embeddings[rows] @ embeddings[rows].T)[first, second]
    same = identities[rows[first]] == identities[rows[second]]
    if same.all() or not same.any():
        return None
    return float((cosines[same] > np.quantile(cosines[~same], 1 - false_accept_rate)).mean())


def fit_calibration(scores: Floats, overlaps: Floats) -> torch.Tensor:
    """The slope and offset on the logit that make a score the expected IoU of its box, 0 for a false one."""
    logits, goals = torch.from_numpy(scores).logit(1e-6), torch.from_numpy(overlaps)
    line = torch.tensor([1.0, 0.0], dtype=torch.float64, requires_grad=True)
    optimizer = torch.optim.LBFGS([line], max_iter=50, line_search_fn="strong_wolfe")

    def loss() -> torch.Tensor:
        optimizer.zero_grad()
        value = functional.binary_cross_entropy_with_logits(logits * line[0] + line[1], goals)
        value.backward()
        return value

    optimizer.step(loss)
    # An untrained network's scores say nothing, and a flat or falling line would erase their order.
    return line.detach().float() if line[0] > 0.1 else torch.tensor([1.0, 0.0])
