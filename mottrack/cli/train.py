"""mottrack train"""

from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any

from mottrack.cli.terminal import progress_bar
from mottrack.config.arguments import literal, split_arguments, split_pipeline, split_words
from mottrack.config.composition import build, compose, differences, to_object
from mottrack.config.pipelines import build_pipeline
from mottrack.config.stored import as_yaml
from mottrack.errors import require
from mottrack.io.files import unused_folder, write_text
from mottrack.io.sources import find_sequences
from mottrack.learning.device import select_precision
from mottrack.learning.distributed import Team
from mottrack.learning.loop import RUN_FILES, STATE_FILE, WEIGHTS_FILE, Trainer, TrainingTask
from mottrack.runner.labelling import LABELS_FILE, write_labels
from mottrack.runner.run import Run

_CONFIG_FILE, _LABELS_FOLDER = "train.yaml", "model-labelled"
# These may change when a run is resumed, because they don't define it.
_FREE_SETTINGS = ("output", "device", "precision", "workers", "compile", "schedule.save_every", "model.cache_gb")
_LABEL_SETTINGS = ("data", "teacher", "teacher_fps", "model.category")


def run(words: list[str]) -> None:
    settings = split_arguments(word for word in words if word != "--cfg")
    adapts = "teacher" in settings and "config" not in settings
    config = compose("train", {"model": "afos_adapt"} | settings if adapts else settings)
    if "--cfg" in words:
        print(as_yaml("train", config), end="")
        return
    require(config.data, "Give the training data, as in: mottrack train data=train.json val=val.json output=runs/mine")
    require(config.workers >= 0, "workers can't be negative.")
    require(config.teacher_fps > 0, "teacher_fps must be positive.")
    with closing(Team(config.device)) as team:
        select_precision(config.precision, team.device)
        _train(config, team)


def _train(config: Any, team: Team) -> None:
    given = config.output and Path(config.output).expanduser()
    output = given or team.by_leader(lambda: unused_folder(Path("runs"), "train"))
    config.output = literal(output.absolute())
    for key in ("data", "val"):
        config[key] = [literal(Path(path).expanduser().resolve()) for path in config[key]]
    task, schedule = build(config, "model", TrainingTask), to_object(config.schedule)
    team.by_leader(lambda: _check_folder(output, config))
    data = team.by_leader(lambda: _labelled(config, output)) if config.teacher else list(config.data)

    # The leader goes first, since reading may extract frames.
    epoch_size = team.by_leader(lambda: task.prepare(data, list(config.val), output / "frames"))
    if not team.is_leader:
        task.prepare(data, list(config.val), output / "frames")
    trainer = Trainer(task, epoch_size, schedule, output, team, config.precision, config.compile)
    team.by_leader(lambda: _save_config(config, output))
    say = print if team.is_leader else lambda *_, **__: None
    say(f"{'Resuming' if trainer.step else 'Training'} in {output}, with {epoch_size} samples an epoch", flush=True)
    with progress_bar(is_shown=team.is_leader) as progress:
        bar = progress.add_task("training", total=None, completed=trainer.step, note="")
        for state in trainer.run(config.workers):
            progress.update(bar, completed=state.step, total=state.steps)
            if state.record and team.is_leader:
                progress.console.out("  ".join(f"{name} {value:.4g}" for name, value in state.record.items()))
    say(f"Wrote {output / WEIGHTS_FILE}")


def _save_config(config: Any, output: Path) -> None:
    write_text(output / _CONFIG_FILE, as_yaml("train", config))


def _labelled(config: Any, output: Path) -> list[str]:
    """The data, with each video or image folder replaced by the teacher's labels for it. Lists and COCO files stay."""
    kept = [path for path in config.data if Path(path).suffix.lower() in (".json", ".txt", ".train")]
    sequences = [sequence for path in config.data if path not in kept for sequence in find_sequences(Path(path))]
    require(sequences, "teacher= labels videos and image folders, and data= has none.")
    folders = [output / _LABELS_FOLDER / f"{place}-{sequence.name}" for place, sequence in enumerate(sequences, 1)]
    if missing := [pair for pair in zip(sequences, folders, strict=True) if not (pair[1] / LABELS_FILE).exists()]:
        settings = {"device": config.device, "precision": config.precision} | split_pipeline(
            split_words(config.teacher)
        )
        teacher = compose("track", settings)
        pipeline = build_pipeline(teacher)
        if pipeline.class_names and not pipeline.classes and "category" in config.model:
            teacher.classes = [literal(config.model.category)]
            pipeline = build_pipeline(teacher, detector=pipeline.detector)
        _save_config(config, output)
        for sequence, folder in missing:
            step = max(1, round(sequence.timing()[0] / config.teacher_fps))
            each = Run(replace(pipeline, detect_every=step), sequence, teacher.seeds, with_images=True)
            require(each.has_images, f"{sequence.path} has no images or video to train on.")
            with progress_bar() as progress:
                bar = progress.add_task(f"labelling {sequence.name}", total=each.expected_frames, note="")
                for number in write_labels(each, folder):
                    progress.update(bar, completed=number)
    return [*kept, *map(str, folders)]


def _check_folder(output: Path, config: Any) -> None:
    """Let a run continue in its own folder, and never in another's."""
    require(not output.is_file(), f"The output {output} is a file, not a folder.")
    if not (output / _CONFIG_FILE).exists():
        taken = [name for name in (*RUN_FILES, _LABELS_FOLDER) if (output / name).exists()]
        require(not taken, f"{output} holds {', '.join(taken)} of another run. Choose another output.")
        return
    earlier = compose("train", {"config": str(output / _CONFIG_FILE)})
    changed = [key for key in differences(earlier, config) if key not in _FREE_SETTINGS]
    if not any((output / name).exists() for name in RUN_FILES):
        changed = [key for key in changed if key in _LABEL_SETTINGS and (output / _LABELS_FOLDER).exists()]
    require(not changed, f"{output} holds a run with another {', '.join(changed[:4])}. Choose another output.")
    is_finished = (output / WEIGHTS_FILE).exists() and not (output / STATE_FILE).exists()
    require(not is_finished, f"{output} holds a finished run. Choose another output.")
