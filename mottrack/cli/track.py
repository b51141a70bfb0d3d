"""mottrack track"""

import logging
import time
from dataclasses import replace
from pathlib import Path
from typing import Any

from mottrack.cli.terminal import print_scores, progress_bar
from mottrack.config.arguments import exists, join_list, split_arguments, split_list
from mottrack.config.composition import compose
from mottrack.config.pipelines import build_pipeline, config_of
from mottrack.config.stored import as_yaml
from mottrack.errors import DamagedSourceError, InputError, require
from mottrack.evaluation.scoring import Evaluation, evaluate_files
from mottrack.io.files import check_outputs, unused_folder, write_text
from mottrack.io.results import format_rows
from mottrack.io.sources import Sequence, find_all_sequences, only_named
from mottrack.io.truth import is_single_object
from mottrack.runner.outputs import Outputs, output_paths, recording
from mottrack.runner.run import Run

_log = logging.getLogger("mottrack")


def read_settings(words: list[str]) -> dict[str, str]:
    """Several bare paths, as a shell's wildcard gives them, are all sources."""
    sources = [word for word in words if exists(word)]
    if len(sources) > 1:
        words = [f"source={join_list(sources)}", *(word for word in words if word not in sources)]
    return split_arguments(words, positional=("source",))


def run(words: list[str]) -> None:
    config = compose("track", read_settings([word for word in words if word != "--cfg"]))
    if "--cfg" in words:
        print(as_yaml("track", config), end="")
        return
    sequences = _sequences(config)
    name = sequences[0].name if len(sequences) == 1 else sequences[0].path.resolve().parent.name
    folder = Path(config.output).expanduser() if config.output else unused_folder(Path("runs"), name)

    # Every sequence is checked before the first is tracked.
    pipeline = build_pipeline(config)
    runs = [Run(pipeline, sequence, config.seeds, with_images=config.render) for sequence in sequences]
    outputs = [output_paths(folder, r.sequence.name, config.render and r.has_images, config.jsonl) for r in runs]
    _check_files(config, runs, outputs)

    damage = []
    for each, paths in zip(runs, outputs, strict=True):
        try:
            _track_sequence(each, paths, config_of(each, config))
        except DamagedSourceError as error:
            damage.append(f"{error} {paths['.txt']} covers every frame that could be read.")
    written = " and ".join(str(path) for suffix, path in outputs[0].items() if suffix != ".yaml")
    print(f"Wrote {written if len(runs) == 1 else f'{len(runs)} results to {folder}'}")
    if damage:
        raise DamagedSourceError(" ".join(damage))
    _print_scores(config, sequences, folder)


def split(settings: dict[str, str]) -> list[dict[str, str]]:
    """A job per sequence, for a launcher."""
    config = compose("track", settings)
    sequences, folder = _sequences(config), Path(config.output).expanduser()
    require(config.seeds != "select", "seeds=select needs a window, so it can't go to a launcher.")
    for given in (config.seeds, config.detector.get("file")):
        is_one_file = given and Path(given).expanduser().is_file()
        has_own = is_one_file and all((each.path / "det" / Path(given).name).is_file() for each in sequences)
        _require_own_boxes(sequences, has_own and len(Path(given).parts) == 1 or not is_one_file)
    check_outputs([folder / f"{each.name}.txt" for each in sequences], [], config.overwrite)
    return [settings | {"sequences": join_list([each.name])} for each in sequences]


def merge(settings: dict[str, str]) -> Evaluation | None:
    config = compose("track", settings)
    sequences = _sequences(config)
    print(f"Wrote {len(sequences)} result(s) to {config.output}")
    return _print_scores(config, sequences, Path(config.output).expanduser())


def _sequences(config: Any) -> list[Sequence]:
    if config.source is not None:
        return only_named(find_all_sequences(split_list(config.source)), config.sequences)
    file = Path(config.detector.get("file", "")).expanduser()
    require(file.is_file(), "Give a source, as in: mottrack track walk.mp4")
    return [Sequence(file.stem, file)]  # a file of detections can stand alone


def _require_own_boxes(sequences: list[Any], has_own: bool) -> None:
    mend = "Give a folder with a NAME.txt for each."
    require(len(sequences) == 1 or has_own, f"One file of boxes can't serve {len(sequences)} sequences. {mend}")


def _check_files(config: Any, runs: list[Run], outputs: list[Outputs]) -> None:
    """Refuse outputs that would replace something, and then keep any seeds that were drawn."""
    stored = [file for each in runs if each.detector and (file := each.detector.file)]
    stored += [each.seeds.rows.path for each in runs if each.seeds and config.seeds != "select"]
    _require_own_boxes(runs, len({file.resolve() for file in stored}) == len(stored))
    inputs = [*stored, *(file for each in runs for file in each.sequence.files)]
    drawn = [paths[".txt"].with_suffix(".seeds.csv") for paths in outputs if config.seeds == "select"]
    check_outputs([*drawn, *(path for paths in outputs for path in paths.values())], inputs, config.overwrite)
    for each, path in zip(runs, drawn, strict=False):
        assert each.seeds is not None
        rows = each.seeds.rows = replace(each.seeds.rows, path=path)
        write_text(path, format_rows(rows.frames, rows.ids, rows.boxes(), rows.column(7, 1), None))


def _track_sequence(run: Run, outputs: Outputs, config: str) -> None:
    with progress_bar() as progress, recording(run, outputs, config) as write:
        bar = progress.add_task(run.sequence.name, total=run.expected_frames, note="")
        start = shown = time.perf_counter()
        count = 0

        def show(**changes: Any) -> None:
            progress.update(bar, completed=count, note=f"{count / (time.perf_counter() - start):,.0f} fps", **changes)

        for frame, tracks in run:
            write(frame, tracks)
            count = frame.number
            if (now := time.perf_counter()) > shown + 0.1:
                shown = now
                show()
        show(total=count)
    if run.tracker.dropped:
        _log.warning("Dropped %d detections that were NaN, infinite, inverted or without area.", run.tracker.dropped)
    if explanation := run.tracker.explain_no_tracks():
        _log.warning(explanation)


def _print_scores(config: Any, sequences: list[Sequence], folder: Path) -> Evaluation | None:
    files = {each.name: (each.ground_truth, folder / f"{each.name}.txt") for each in sequences if each.ground_truth}
    if not files:
        return None
    is_single = all(is_single_object(truth) for truth, _ in files.values())
    protocol = "vot" if config.seeds == "restart" else "otb" if is_single and config.seeds else "mot"
    try:
        evaluation = evaluate_files(files, protocol=protocol)
    except InputError as error:
        _log.warning("The tracks are complete, but can't be scored: %s", error)
        return None
    print_scores(evaluation)
    return evaluation
