"""mottrack plugins"""

from mottrack.config.registry import KINDS, distribution_of, registered, variants
from mottrack.errors import require


def run(words: list[str]) -> None:
    require(not words, "mottrack plugins takes no settings.")
    for group in ("pipeline", *KINDS):
        installed = {name: f"{entry.value} ({distribution_of(entry)})" for name, entry in registered(group).items()}
        print(f"{group}=")
        for name, description in (installed | variants(group)).items():
            print(f"  {name:<18} {description}")
