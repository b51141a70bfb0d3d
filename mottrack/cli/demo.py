"""mottrack demo"""

from dataclasses import dataclass
from pathlib import Path

from mottrack.cli import track
from mottrack.cli.plain import parse
from mottrack.errors import require
from mottrack.io.files import check_outputs, unused_folder
from mottrack.io.scene import RATE, Scene
from mottrack.learning.device import select_device
from mottrack.runner.outputs import output_paths


@dataclass
class Settings:
    output: Path | None = None
    objects: int = 12
    seconds: float = 6.0
    device: str = "auto"


def run(words: list[str]) -> None:
    settings = parse(Settings, words, positional=("output",))
    require(1 <= settings.objects <= 100, "objects must be from 1 to 100.")
    require(0.1 <= settings.seconds <= 600, "seconds must be from 0.1 to 600.")
    select_device(settings.device)
    folder = settings.output or unused_folder(Path("runs"), "demo")
    scene = folder / "scene"
    require(not scene.exists(), f"{scene} exists. Choose another output.")
    check_outputs(list(output_paths(folder, scene.name, video=True).values()), [], overwrite=False)
    Scene(settings.objects, side=56 if settings.objects <= 30 else 36).save(scene, round(settings.seconds * RATE))
    track.run([f"source={scene}", "pipeline=siammt", "seeds=gt", f"output={folder}", f"device={settings.device}"])
