"""From a composed config to a pipeline, and back to a config that repeats one run."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from mottrack.config.arguments import literal
from mottrack.config.composition import build
from mottrack.config.registry import COMPONENT_KINDS
from mottrack.config.stored import as_yaml
from mottrack.errors import require, unknown
from mottrack.interfaces import Associator, Detector, Embedder, Propagator
from mottrack.io.sources import Sequence
from mottrack.pipeline import Pipeline
from mottrack.runner.run import Run
from mottrack.runner.seeds import FROM_TRUTH
from mottrack.runtime.target import check_device, check_precision, check_runtime, choose_device

INTERFACES = dict(zip(COMPONENT_KINDS, (Detector, Embedder, Propagator, Associator), strict=True))


def build_pipeline(config: Any, **built: Any) -> Pipeline:
    """The pipeline that a composed config describes. `built` are components, by kind, that are loaded already."""
    check_device(config.device)
    check_precision(config.precision)
    check_runtime(config.runtime)
    if config.device.startswith("cuda"):  # an error even where no component would use it
        choose_device(config.device)
    # The detector is the slowest to load, so the others' settings are checked first.
    parts = {kind: build(config, kind, base) for kind, base in reversed(INTERFACES.items()) if kind not in built}
    parts |= built
    names = parts["detector"].class_names if parts["detector"] else {}
    pipeline = Pipeline(
        **parts,
        detect_every=config.detect_every,
        fps=config.fps,
        camera_motion=config.camera_motion,
        score_range=None if config.score_range is None else tuple(config.score_range),
        classes=tuple(number for wanted in config.classes for number in _class_numbers(wanted, names)),
    )
    if pipeline.detector is not None and pipeline.detector.needs_pixels:
        pipeline.check_embeddings(pipeline.detector.gives_embeddings)
    return pipeline


def _class_numbers(wanted: str, names: Mapping[int, str]) -> list[int]:
    if found := [number for number, name in names.items() if name.casefold() == wanted.casefold()]:
        return found
    if wanted.isdecimal() and (int(wanted) in names or not names):
        return [int(wanted)]
    require(names, f"These detections have no class names, so classes= takes numbers, not {wanted!r}.")
    raise unknown("class", wanted, dict.fromkeys(names.values()))


def check_own_boxes(config: Any, sequences: list[Sequence]) -> None:
    """Refuse one file of detections or seeds for several sequences."""
    seeds, file = (Path(text or "").expanduser() for text in (config.seeds, config.detector.get("file")))
    lacking = [each for each in sequences if len(file.parts) > 1 or not (each.path / "det" / file).is_file()]
    is_shared = seeds.is_file() and config.seeds not in (*FROM_TRUTH, "select") or file.is_file() and len(lacking) > 1
    message = f"One file of boxes can't serve {len(sequences)} sequences. Give a folder with a NAME.txt for each."
    require(len(sequences) == 1 or not is_shared, message)


def with_absolute_weights(config: Any) -> Any:
    """A copy whose weights are found from any working directory."""
    config = config.copy()
    for node in (config[kind] for kind in COMPONENT_KINDS):
        for key in ("weights", "model"):
            if isinstance(node.get(key), str) and Path(node[key]).exists():
                node[key] = literal(Path(node[key]).absolute())
    return config


def config_of(run: Run, config: Any) -> str:
    """The config of this one sequence, to be saved beside its results."""
    saved = with_absolute_weights(config)
    live = run.sequence.live
    saved.source = config.source and literal(live.address_to_save if live else run.sequence.path.absolute())
    saved.sequences, saved.output, saved.overwrite, saved.show = [], None, False, False
    saved.duration = config.duration if live else None
    if run.seeds and config.seeds not in FROM_TRUTH:
        saved.seeds = literal(run.seeds.rows.path.absolute())
    if run.detector and run.detector.file and "file" in saved.detector:
        saved.detector.file = literal(run.detector.file.absolute())
    return as_yaml("track", saved)
