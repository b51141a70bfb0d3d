"""mottrack train"""

from pathlib import Path
from typing import Any

from mottrack.cli.terminal import progress_bar
from mottrack.config.arguments import split_arguments
from mottrack.config.composition import as_yaml, build, compose, differences, literal, to_object
from mottrack.errors import require
from mottrack.io.files import unused_folder, written_whole
from mottrack.learning.device import select_device, select_precision
from mottrack.learning.loop import RUN_FILES, STATE_FILE, WEIGHTS_FILE, Trainer, TrainingTask

_CONFIG_FILE = "train.yaml"
# These may change when a run is resumed, because they don't define it.
_FREE_SETTINGS = ("output", "device", "precision", "workers", "compile", "schedule.save_every", "model.cache_gb")


def run(words: list[str]) -> None:
    config = compose("train", split_arguments(word for word in words if word != "--cfg"))
    if "--cfg" in words:
        print(as_yaml("train", config), end="")
        return
    require(config.data, "Give the training data, as in: mottrack train data=train.json val=val.json output=runs/mine")
    require(config.workers >= 0, "workers can't be negative.")
    select_precision(config.precision, select_device(config.device))
    output = Path(config.output).expanduser() if config.output else unused_folder(Path("runs"), "train")
    config.output = literal(output.absolute())
    for key in ("data", "val"):
        config[key] = [literal(Path(path).expanduser().resolve()) for path in config[key]]
    task, schedule = build(config, "model", TrainingTask), to_object(config.schedule)
    _check_folder(output, config)

    epoch_size = task.prepare(list(config.data), list(config.val), output / "frames")
    trainer = Trainer(task, epoch_size, schedule, output, config.device, config.precision, config.compile)
    output.mkdir(parents=True, exist_ok=True)
    with written_whole(output / _CONFIG_FILE) as partial:
        partial.write_text(as_yaml("train", config), encoding="utf-8")
    print(f"{'Resuming' if trainer.step else 'Training'} in {output}, with {epoch_size} samples an epoch", flush=True)
    with progress_bar() as progress:
        bar = progress.add_task("training", total=None, completed=trainer.step, note="")
        for state in trainer.run(config.workers):
            progress.update(bar, completed=state.step, total=state.steps)
            if state.record:
                progress.console.out("  ".join(f"{name} {value:.4g}" for name, value in state.record.items()))
    print(f"Wrote {output / WEIGHTS_FILE}")


def _check_folder(output: Path, config: Any) -> None:
    """Let a run continue in its own folder, and never in another's."""
    require(not output.is_file(), f"The output {output} is a file, not a folder.")
    if not (output / _CONFIG_FILE).exists():
        taken = [name for name in RUN_FILES if (output / name).exists()]
        require(not taken, f"{output} holds {', '.join(taken)} of another run. Choose another output.")
        return
    earlier = compose("train", {"config": str(output / _CONFIG_FILE)})
    changed = [key for key in differences(earlier, config) if key not in _FREE_SETTINGS]
    if any((output / name).exists() for name in RUN_FILES):
        require(not changed, f"{output} holds a run with another {', '.join(changed[:4])}. Choose another output.")
        is_finished = (output / WEIGHTS_FILE).exists() and not (output / STATE_FILE).exists()
        require(not is_finished, f"{output} holds a finished run. Choose another output.")
