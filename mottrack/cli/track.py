"""mottrack track"""

import logging
import time
from dataclasses import replace
from pathlib import Path
from typing import Any

from mottrack.api import build_pipeline
from mottrack.cli.terminal import print_scores, progress_bar
from mottrack.config.arguments import split_arguments
from mottrack.config.composition import as_yaml, compose, literal
from mottrack.errors import DamagedSourceError, InputError, require
from mottrack.evaluation.scoring import evaluate_files
from mottrack.io.files import check_outputs, unused_folder
from mottrack.io.results import format_rows
from mottrack.io.sources import Sequence, find_sequences
from mottrack.io.truth import is_single_object
from mottrack.runner.outputs import output_paths, record
from mottrack.runner.run import Run
from mottrack.runner.seeds import FROM_TRUTH

_log = logging.getLogger("mottrack")


def run(words: list[str]) -> None:
    config = compose("track", split_arguments([word for word in words if word != "--cfg"], positional=("source",)))
    if "--cfg" in words:
        print(as_yaml("track", config), end="")
        return
    sequences = _sequences(config)
    name = sequences[0].name if len(sequences) == 1 else sequences[0].path.resolve().parent.name
    folder = Path(config.output).expanduser() if config.output else unused_folder(Path("runs"), name)

    # Every sequence is checked before the first is tracked.
    pipeline = build_pipeline(config)
    runs = [Run(pipeline, sequence, config.seeds, with_images=config.render) for sequence in sequences]
    stored = [file for each in runs if each.detector and (file := each.detector.file)]
    stored += [each.seeds.rows.path for each in runs if each.seeds and config.seeds != "select"]
    require(
        len(runs) == 1 or len({file.resolve() for file in stored}) == len(stored),
        f"One file of boxes can't serve {len(runs)} sequences. Give a folder with a NAME.txt for each.",
    )
    outputs = [output_paths(folder, each.sequence.name, config.render and each.has_images) for each in runs]
    inputs = [*stored, *(file for sequence in sequences for file in sequence.files)]
    drawn = [folder / f"{each.sequence.name}.seeds.csv" for each in runs if config.seeds == "select"]
    check_outputs([*drawn, *(path for paths in outputs for path in paths)], inputs, config.overwrite)
    for each, path in zip(runs, drawn, strict=False):
        _keep_drawn_seeds(each, path)

    damage, scored = [], {}
    for each, paths in zip(runs, outputs, strict=True):
        try:
            _track_sequence(each, paths, _config_to_save(config, each))
        except DamagedSourceError as error:
            damage.append(f"{error} {paths[0]} covers every frame that could be read.")
        if each.sequence.ground_truth:
            scored[each.sequence.name] = (each.sequence.ground_truth, paths[0])
    print(f"Wrote {' and '.join(map(str, outputs[0][::2])) if len(runs) == 1 else f'{len(runs)} results to {folder}'}")
    if damage:
        raise DamagedSourceError(" ".join(damage))
    if scored:
        try:
            is_single = all(is_single_object(truth) for truth, _ in scored.values())
            protocol = "vot" if config.seeds == "restart" else "otb" if is_single and config.seeds else "mot"
            print_scores(evaluate_files(scored, protocol=protocol))
        except InputError as error:
            _log.warning("The tracks are complete, but can't be scored: %s", error)


def _sequences(config: Any) -> list[Sequence]:
    if config.source is not None:
        return find_sequences(Path(config.source).expanduser())
    file = Path(config.detector.get("file", "")).expanduser()
    require(file.is_file(), "Give a source, as in: mottrack track walk.mp4")
    return [Sequence(file.stem, file)]  # a file of detections can stand alone


def _keep_drawn_seeds(run: Run, path: Path) -> None:
    assert run.seeds is not None
    rows = run.seeds.rows = replace(run.seeds.rows, path=path)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(format_rows(rows.frames, rows.ids, rows.boxes(), rows.column(7, 1), None))


def _config_to_save(config: Any, run: Run) -> str:
    """The config of this one sequence, with paths that hold from any working directory."""
    saved = config.copy()
    saved.source = literal(run.sequence.path.absolute()) if config.source else None
    saved.output, saved.overwrite = None, False
    if run.seeds and config.seeds not in FROM_TRUTH:
        saved.seeds = literal(run.seeds.rows.path.absolute())
    if run.detector and run.detector.file and "file" in saved.detector:
        saved.detector.file = literal(run.detector.file.absolute())
    for node in (saved.detector, saved.embedder, saved.propagator):
        if node.get("weights") and Path(node.weights).is_file():
            node.weights = literal(Path(node.weights).absolute())
    return as_yaml("track", saved)


def _track_sequence(run: Run, paths: list[Path], config: str) -> None:
    with progress_bar() as progress:
        bar = progress.add_task(run.sequence.name, total=run.expected_frames, note="")
        start = shown = time.perf_counter()
        count = 0

        def show(**changes: Any) -> None:
            progress.update(bar, completed=count, note=f"{count / (time.perf_counter() - start):,.0f} fps", **changes)

        for count, _ in enumerate(record(run, paths, config), 1):  # noqa: B007 (read by show)
            if (now := time.perf_counter()) > shown + 0.1:
                shown = now
                show()
        show(total=count)
    if run.tracker.dropped:
        _log.warning("Dropped %d detections that were NaN, infinite, inverted or without area.", run.tracker.dropped)
    if explanation := run.tracker.explain_no_tracks():
        _log.warning(explanation)
