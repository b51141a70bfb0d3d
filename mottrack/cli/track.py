"""mottrack track"""

import logging
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path
from typing import Any

from mottrack.cli.terminal import FrameBar, print_scores, progress_bar
from mottrack.config.arguments import exists, join_list, split_arguments, split_list
from mottrack.config.composition import compose
from mottrack.config.pipelines import build_pipeline, check_own_boxes, config_of
from mottrack.config.stored import as_yaml
from mottrack.errors import DamagedSourceError, InputError, require
from mottrack.evaluation.scoring import Scores, evaluate_files
from mottrack.io.files import check_outputs, partial_path, unused_folder, write_text
from mottrack.io.live import is_live
from mottrack.io.results import format_rows
from mottrack.io.sources import Sequence, find_all_sequences, only_named
from mottrack.io.truth import is_single_object
from mottrack.runner.outputs import Outputs, output_paths, recording, showing
from mottrack.runner.run import Run
from mottrack.runner.streams import together

_log = logging.getLogger("mottrack")


def read_settings(words: list[str]) -> dict[str, str]:
    """Several bare paths or URLs, as a shell's wildcard gives them, are all sources."""
    sources = [word for word in words if exists(word) or is_live(word)]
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
    runs = [Run(pipeline, sequence, config.seeds, with_images=config.render or config.show) for sequence in sequences]
    outputs = {r: output_paths(folder, r.sequence.name, config.render and r.has_images, config.jsonl) for r in runs}
    _check_files(config, runs, outputs)

    # Files go one after another, but live sources can't wait for their turn.
    groups = [runs] if any(each.live for each in sequences) else [[each] for each in runs]
    damage = [message for group in groups for message in _track(group, outputs, config)]
    written = " and ".join(str(path) for suffix, path in outputs[runs[0]].items() if suffix != ".yaml")
    print(f"Wrote {written if len(runs) == 1 else f'{len(runs)} results to {folder}'}")
    if damage:
        raise DamagedSourceError(" ".join(damage))
    _print_scores(config, sequences, folder)


def split(settings: dict[str, str]) -> list[dict[str, str]]:
    """A job per sequence, for a launcher."""
    config = compose("track", settings)
    sequences, folder = _sequences(config), Path(config.output).expanduser()
    is_attended = config.show or config.seeds == "select" or any(each.live for each in sequences)
    require(not is_attended, "Windows and cameras can't go to a sweep or a launcher.")
    check_outputs([folder / f"{each.name}.txt" for each in sequences], [], config.overwrite)
    return [settings | {"sequences": join_list([each.name])} for each in sequences]


def merge(settings: dict[str, str]) -> Scores:
    config = compose("track", settings)
    sequences = _sequences(config)
    print(f"Wrote {len(sequences)} result(s) to {config.output}")
    return _print_scores(config, sequences, Path(config.output).expanduser())


def _sequences(config: Any) -> list[Sequence]:
    if config.source is not None:
        sequences = find_all_sequences(split_list(config.source), config.duration, config.reconnect)
        check_own_boxes(config, sequences := only_named(sequences, config.sequences))
        return sequences
    file = Path(config.detector.get("file", "")).expanduser()
    require(file.is_file(), "Give a source, as in: mottrack track walk.mp4")
    return [Sequence(file.stem, file)]  # a file of detections can stand alone


def _check_files(config: Any, runs: list[Run], outputs: dict[Run, Outputs]) -> None:
    """Refuse outputs that would replace something, and then keep any seeds that were drawn."""
    stored = [file for each in runs if each.detector and (file := each.detector.file)]
    stored += [each.seeds.rows.path for each in runs if each.seeds and config.seeds != "select"]
    inputs = [*stored, *(file for each in runs for file in each.sequence.files)]
    drawn = [paths[".txt"].with_suffix(".seeds.csv") for paths in outputs.values() if config.seeds == "select"]
    written = [path for paths in outputs.values() for path in paths.values()]
    # What a stopped run recorded of a live source can't be made again.
    recorded = [partial_path(path) for each in runs if each.sequence.live for path in outputs[each].values()]
    check_outputs([*drawn, *written, *recorded], inputs, config.overwrite)
    for paths in outputs.values():
        for old in (paths[".txt"].with_suffix(suffix) for suffix in (".mp4", ".jsonl") if suffix not in paths):
            if paths[".txt"].exists() and old.exists() and not any(map(old.samefile, inputs)):
                _log.warning("%s is left as it is, and will not match the new tracks.", old)
    for each, path in zip(runs, drawn, strict=False):
        assert each.seeds is not None
        rows = each.seeds.rows = replace(each.seeds.rows, path=path)
        write_text(path, format_rows(rows.frames, rows.ids, rows.boxes(), rows.column(7, 1), None))


def _track(runs: list[Run], outputs: dict[Run, Outputs], config: Any) -> list[str]:
    """Track the runs side by side, and return what there is to say of damaged sources."""
    damage: list[str] = []

    def end(run: Run, error: InputError | None) -> None:
        bars[run].finish()
        try:
            with stacks[run]:
                if error:
                    raise error
        except DamagedSourceError:
            damage.append(f"{error} {outputs[run]['.txt']} covers every frame that could be read.")
        except InputError:
            if len(runs) == 1:
                raise
            damage.append(f"{error} {run.sequence.name} is unfinished.")
        _explain(run)

    with ExitStack() as everything:
        stacks = {run: everything.enter_context(ExitStack()) for run in runs}
        sinks = {run: [stacks[run].enter_context(showing(run))] if config.show else [] for run in runs}
        for run in runs:
            sinks[run].append(stacks[run].enter_context(recording(run, outputs[run], config_of(run, config))))
        progress = everything.enter_context(progress_bar())
        bars = {run: FrameBar(progress, run.sequence.name, run.expected_frames) for run in runs}
        for run, frame, tracks in everything.enter_context(closing(together(runs, end))):
            for sink in sinks[run]:
                sink(frame, tracks)
            bars[run].reach(frame.number)
    return damage


def _explain(run: Run) -> None:
    if run.tracker.dropped:
        _log.warning("Dropped %d detections that were NaN, infinite, inverted or without area.", run.tracker.dropped)
    if explanation := run.tracker.explain_no_tracks():
        _log.warning(explanation)


def _print_scores(config: Any, sequences: list[Sequence], folder: Path) -> Scores:
    files = {each.name: (each.ground_truth, folder / f"{each.name}.txt") for each in sequences if each.ground_truth}
    if not files:
        return {}
    is_single = all(is_single_object(truth) for truth, _ in files.values())
    protocol = "vot" if config.seeds == "restart" else "otb" if is_single and config.seeds else "mot"
    try:
        evaluation = evaluate_files(files, protocol=protocol)
    except InputError as error:
        _log.warning("The tracks are complete, but can't be scored: %s", error)
        return {}
    print_scores(evaluation)
    return evaluation.combined
