"""mottrack new-plugin"""

import re
import shlex
from dataclasses import dataclass
from pathlib import Path
from string import Template

from mottrack import __version__
from mottrack.cli.plain import parse
from mottrack.config.registry import COMPONENT_KINDS, options
from mottrack.errors import require, unknown
from mottrack.io.files import check_outputs, read_text, write_text

_TEMPLATES = Path(__file__).parent / "templates"
_BUNDLED_PACKAGES = ("afos", "siammt", "hub")


@dataclass
class Settings:
    name: str
    output: Path | None = None
    kind: str = "associator"


def run(words: list[str]) -> None:
    settings = parse(Settings, words, positional=("name", "output"))
    name, kind = settings.name, settings.kind
    if kind not in COMPONENT_KINDS:
        raise unknown("kind", kind, COMPONENT_KINDS)
    is_valid = re.fullmatch(r"[A-Za-z][A-Za-z0-9]*([_-][A-Za-z0-9]+)*", name) and len(name) <= 40
    require(is_valid, f"A name is up to 40 letters, digits, - and _, and starts with a letter; {name!r} is not.")
    # Hydra reads some words as values, not as names.
    taken = (*options(kind), *options("pipeline"), *_BUNDLED_PACKAGES, "none", "null", "true", "false", "inf", "nan")
    require(name.lower() not in taken, f"The name {name} is taken. Choose another.")
    parts = re.split(r"[_-]", name.lower())
    package, distribution = "_".join(["mottrack", *parts]), "-".join(["mottrack", *parts])
    values = {"name": name, "kind": kind, "package": package, "distribution": distribution, "version": __version__}
    values["Class"] = "".join(part.capitalize() for part in (*parts, kind))
    folder = settings.output or Path(distribution)
    files = {
        folder / "pyproject.toml": "pyproject.toml",
        folder / "README.md": "README.md",
        folder / package / "__init__.py": f"{kind}.py",
        folder / package / f"{name}.yaml": "preset.yaml",
        folder / "tests" / f"test_{package}.py": "test.py",
    }
    for path in files:
        require(not path.exists(), f"{path} exists. Choose another output.")
    check_outputs(list(files), [], overwrite=False)
    for path, template in files.items():
        write_text(path, Template(read_text(_TEMPLATES / f"{template}.in")).substitute(values))
    place = folder if folder.is_absolute() else f"./{folder}"
    print(f"Wrote {folder}. The {kind} is in {folder / package / '__init__.py'}. Next:")
    print(f"  pip install -e {shlex.quote(str(place))}")
    print(f"  mottrack compare data=DATASET 'pipelines=[{'afos' if kind == 'detector' else 'motion'},{name}]'")
