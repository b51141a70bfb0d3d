"""mottrack plugins"""

from mottrack.config.registry import KINDS, description, distribution_of, registered, variants
from mottrack.errors import require


def run(words: list[str]) -> None:
    require(not words, "mottrack plugins takes no settings.")
    for group in ("pipeline", *KINDS):
        installed = {name: f"{entry.value} ({distribution_of(entry)})" for name, entry in registered(group).items()}
        print(f"{group}=")
        for name, text in (installed | {name: description(path) for name, path in variants(group).items()}).items():
            print(f"  {name:<18} {text}")
