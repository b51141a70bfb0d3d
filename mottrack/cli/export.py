"""mottrack export"""

from dataclasses import dataclass, field
from pathlib import Path

from mottrack.cli.plain import take
from mottrack.config.arguments import split_arguments
from mottrack.config.composition import compose
from mottrack.config.pipelines import build_pipeline
from mottrack.config.source import NAME_KEY
from mottrack.errors import require
from mottrack.io.files import check_outputs, unused_folder, written_whole
from mottrack.runtime.onnx import to_onnx


@dataclass
class Settings:
    output: Path | None = None
    frame_size: list[str] = field(default_factory=list)
    overwrite: bool = False


def run(words: list[str]) -> None:
    settings, given = take(Settings, split_arguments(words, positional=("pipeline",)))
    sides = [int(side) for side in settings.frame_size if side.isdecimal() and 32 <= int(side) <= 8192]
    require(len(sides) == len(settings.frame_size) in (0, 2), "frame_size must be [width,height], from 32 to 8192.")
    config = compose("track", given | {"device": "cpu", "precision": "fp32", "runtime": "torch"})
    pipeline = build_pipeline(config)
    parts = {kind: part for kind in ("detector", "propagator") if hasattr(part := getattr(pipeline, kind), "exported")}
    require(parts, "This pipeline has no network to export. The presets afos, siammt and hybrid have.")
    output = settings.output or unused_folder(Path("runs"), "export")
    require(output.suffix != ".onnx" or len(parts) == 1, "This pipeline has two networks, so output= must be a folder.")
    paths = [output if output.suffix == ".onnx" else output / f"{config[kind][NAME_KEY]}.onnx" for kind in parts]
    check_outputs(paths, [], settings.overwrite)
    for part, path in zip(parts.values(), paths, strict=True):
        graph = part.exported((sides[0], sides[1]) if sides else None)
        with written_whole(path) as partial:
            partial.write_bytes(to_onnx(graph))
        print(f"Wrote {path}: from {', '.join(graph.examples)} to {', '.join(graph.outputs)}")
