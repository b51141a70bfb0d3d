"""mottrack tune"""

import shlex
from dataclasses import dataclass, field
from importlib.util import find_spec
from pathlib import Path

from rich.text import Text

from mottrack.cli.plain import take
from mottrack.cli.terminal import print_tables, progress_bar
from mottrack.config.arguments import split_arguments
from mottrack.config.pipelines import check_own_boxes, with_absolute_weights
from mottrack.config.registry import USER_PRESETS, options
from mottrack.config.stored import as_preset
from mottrack.errors import missing_extra, require, unknown
from mottrack.evaluation import scoring
from mottrack.evaluation.bootstrap import ENOUGH_SEQUENCES, Estimate, resampled
from mottrack.evaluation.tables import plain_table
from mottrack.io.files import check_outputs, unused_folder, write_text
from mottrack.io.sources import only_named
from mottrack.study.entrants import compose_entrant, labelled_sequences
from mottrack.study.marking import Marker


@dataclass
class Settings:
    data: Path
    pipeline: str = "motion"
    output: Path | None = None
    sequences: list[str] = field(default_factory=list)
    holdout: list[str] = field(default_factory=list)
    trials: int = 150
    metric: str | None = None
    seed: int = 0
    rules: str = "auto"
    overwrite: bool = False


def run(words: list[str]) -> None:
    for package in ("optuna", "cmaes"):
        if find_spec(package) is None:
            raise missing_extra("mottrack tune", package, "tune")
    from mottrack.study.space import default_space, given_space
    from mottrack.study.tuning import Search

    settings, given = take(Settings, split_arguments(words, positional=("data",)))
    require(settings.trials >= 1 and 0 <= settings.seed < 2**32, "trials must be positive, and seed can't be negative.")
    sequences = labelled_sequences(settings.data, settings.sequences)
    held_out = only_named(sequences, settings.holdout) if settings.holdout else sequences[1::3]
    searched = [sequence for sequence in sequences if sequence not in held_out]
    require(searched and held_out, "Tuning needs two sequences or more: some to search on, and some to hold out.")
    output = settings.output or unused_folder(Path("runs"), "tune")
    output = output if output.suffix in (".yaml", ".yml") else output / "tuned.yaml"
    is_hidden = (
        output.parent.resolve() == USER_PRESETS.resolve() and not output.exists() and output.stem in options("pipeline")
    )
    require(not is_hidden, f"{output.stem} is the name of an installed preset. Choose another output.")
    check_outputs([output], [], settings.overwrite)

    space = given_space(given)
    config = compose_entrant([f"pipeline={settings.pipeline}"], {k: v for k, v in given.items() if k not in space})
    check_own_boxes(config, sequences)
    space = space or default_space(config, fixed=set(given))
    require(space, "This pipeline has no setting to search. Name some, as in: 'associator.life.max_lost=interval(1,5)'")
    marker = Marker(sequences, settings.rules)
    metrics = ("AUC", "Precision") if marker.is_single_object else ("HOTA", "MOTA", "IDF1", "AssA", "DetA")
    if (metric := settings.metric or metrics[0]) not in metrics:
        raise unknown("metric", metric, metrics)

    search = Search(config, marker, metric)
    before = scoring.fields(resampled(search.counts({}, held_out)))[metric]
    with progress_bar() as progress:
        bar = progress.add_task(f"searching {len(space)} settings", total=settings.trials, note="")
        for _ in search.run(space, searched, settings.trials, settings.seed):
            progress.update(bar, advance=1, note=f"best {metric} {search.best_score:.1f}")
    after = scoring.fields(resampled(search.counts(search.best, held_out)))[metric]

    gain, table = Estimate.of(after - before), plain_table([metric], ["Sequences", "Before", "After", "Gain"])
    start, best = search.start_score, search.best_score
    table.add_row("Searched", str(len(searched)), f"{start:.1f}", f"{best:.1f}", f"{best - start:+.1f}")
    shown = gain.text("+") if len(held_out) >= ENOUGH_SEQUENCES else f"{gain.value:+.1f}"
    table.add_row("Held out", str(len(held_out)), f"{before[0]:.1f}", f"{after[0]:.1f}", Text(shown), style="bold")
    print_tables(table)
    print(f"Held out: {', '.join(sequence.name for sequence in held_out)}. Judge by these alone.")
    if search.refusals:
        print(f"{len(search.refusals)} of {settings.trials} trials were refused, the first with: {search.refusals[0]}")
    if gain.value <= 0:
        print(f"The search gained nothing there, so {settings.pipeline} as it is may serve you better.")
    origin = f"{settings.pipeline}, tuned on {settings.data.resolve().name}: {metric} {shown} on held-out sequences."
    tuned = with_absolute_weights(search.changed(search.best))
    tuned.seeds = None
    write_text(output, as_preset(tuned, origin))
    print(f"Wrote {output}. Use it with: {shlex.quote(f'pipeline={output}')}")
