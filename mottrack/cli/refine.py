"""mottrack refine"""

from dataclasses import dataclass
from pathlib import Path

from mottrack.cli.plain import parse
from mottrack.errors import require
from mottrack.evaluation.scoring import evaluate_files
from mottrack.io.files import check_outputs, unused_folder, visible_entries
from mottrack.io.sources import find_sequences
from mottrack.refinement import Refinement, refine


@dataclass
class Settings:
    results: Path
    output: Path | None = None
    data: Path | None = None
    fps: float | None = None
    max_gap: float = Refinement.max_gap
    max_join: float = Refinement.max_join
    overwrite: bool = False


def run(words: list[str]) -> None:
    settings = parse(Settings, words, positional=("results", "output"))
    require(settings.results.exists(), f"{settings.results} does not exist.")
    files = [settings.results]
    if settings.results.is_dir():
        files = [path for path in visible_entries(settings.results) if path.suffix == ".txt"]
        files = [path for path in files if not path.stem.endswith(".partial")]
        require(files, f"{settings.results} holds no NAME.txt results.")
    sequences = {sequence.name: sequence for sequence in find_sequences(settings.data)} if settings.data else {}
    for file in files:
        require(not sequences or file.stem in sequences, f"{settings.data} has no sequence for {file.name}.")
    folder = settings.output or unused_folder(Path("runs"), f"{settings.results.resolve().stem}-refined")
    is_one_file = settings.results.is_file() and folder.suffix == ".txt"
    outputs = {file: folder if is_one_file else folder / file.name for file in files}
    truths = {file: truth for file in files if sequences and (truth := sequences[file.stem].ground_truth)}
    check_outputs(list(outputs.values()), [*files, *truths.values()], settings.overwrite)

    for file, output in outputs.items():
        own_rate = float(sequences[file.stem].timing()[0]) if sequences else Refinement.fps
        fps = own_rate if settings.fps is None else settings.fps
        joins, filled = refine(
            file, output, settings.overwrite, fps=fps, max_gap=settings.max_gap, max_join=settings.max_join
        )
        print(f"Wrote {output}: {joins} joins and {filled} boxes filled in, at {fps:g} fps")
    if truths:
        before = evaluate_files({file.stem: (truth, file) for file, truth in truths.items()}).combined
        after = evaluate_files({file.stem: (truth, outputs[file]) for file, truth in truths.items()}).combined
        print(", ".join(f"{name} {before[name]:.1f} -> {after[name]:.1f}" for name in ("HOTA", "MOTA", "IDF1")))
