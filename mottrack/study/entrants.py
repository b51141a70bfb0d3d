"""What is compared: pipelines, and the result folders of other tools."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mottrack.config.arguments import exists, split_pipeline, split_words
from mottrack.config.composition import compose, differences
from mottrack.config.pipelines import check_own_boxes
from mottrack.config.registry import load_class, options, registered
from mottrack.config.source import NAME_KEY
from mottrack.config.stored import RUN_SETTINGS
from mottrack.digests import digest_of
from mottrack.errors import InputError, require
from mottrack.evaluation.scoring import result_files
from mottrack.io.sources import Sequence, find_sequences, only_named

_DETECTOR_KEYS = ("detections", "detector", "classes", "score_range")


@dataclass(frozen=True)
class Entrant:
    label: str
    folder: Path  # of its NAME.txt results
    config: Any = None  # None for another tool's results

    @property
    def detections(self) -> str:
        """Where its boxes come from, in a word or two."""
        if self.config is None:
            return "unknown"
        node = self.config.detector
        named = node.get("file") or node.get("model") or node.get(NAME_KEY)
        return Path(named).name if isinstance(named, str) else "none"


def labelled_sequences(data: Path, names: list[str]) -> list[Sequence]:
    sequences = only_named(find_sequences(data), names)
    for sequence in sequences:
        require(sequence.ground_truth, f"{sequence.path} has no ground truth, such as gt/gt.txt, to score against.")
    return sequences


def read_entrants(entries: list[str], shared: dict[str, str], output: Path) -> list[Entrant]:
    """Each entry is a preset with overrides, or a folder; `name=` relabels it. `shared` settings lie under its own."""
    entrants: list[Entrant] = []
    for entry in entries:
        try:
            entrant = _read_entrant(entry, shared, output)
        except InputError as error:
            raise InputError(f"In the pipeline {entry!r}: {error}") from None
        for other in entrants:
            require(other.label != entrant.label, f"Two pipelines are called {other.label!r}. Add name= to one.")
            is_same = other.config and entrant.config and not differences(other.config, entrant.config)
            require(not is_same, f"{other.label!r} and {entrant.label!r} come to the same settings here. Drop one.")
        entrants.append(entrant)
    return entrants


def check_entrants(entrants: list[Entrant], sequences: list[Sequence]) -> None:
    """Refuse a folder that lacks a sequence, and a pipeline that would read one file for all."""
    for entrant in entrants:
        if entrant.config is None:
            result_files(entrant.folder, [sequence.name for sequence in sequences])
        else:
            check_own_boxes(entrant.config, sequences)


def _read_entrant(entry: str, shared: dict[str, str], output: Path) -> Entrant:
    words = split_words(entry)
    names = [word.removeprefix("name=") for word in words if word.startswith("name=")]
    words = [word for word in words if not word.startswith("name=")]
    require(words and all(names), "Expected a preset or a folder of results.")
    if words[0] not in options("pipeline") and exists(words[0]) and (folder := Path(words[0])).is_dir():
        require(len(words) == 1, "A folder of results takes no settings but name=.")
        return Entrant(names[-1] if names else folder.resolve().name, folder)
    is_path = (
        len(words) == 1 and re.fullmatch(r"[^=]*[/\\][^=]*", words[0]) and not words[0].endswith((".yaml", ".yml"))
    )
    require(not is_path or exists(f"{words[0]}.yaml"), "There is no such folder of results.")
    label = names[-1] if names else " ".join(words)
    is_plain = re.fullmatch(r"[a-z0-9_-]{1,60}", label)
    name = label if is_plain else f"{re.sub(r'[^A-Za-z0-9_]+', '-', label)[:60].strip('-')}-{digest_of(label)[:6]}"
    return Entrant(label, output / "results" / name, compose_entrant(words, shared))


def compose_entrant(words: list[str], shared: dict[str, str]) -> Any:
    """A pipeline's config for a run on a dataset.

    One that follows seeds takes no shared detector, and by default starts from the ground truth. Any other takes no
    shared seeds, and without a detector reads det.txt.
    """
    if words[0] in registered("associator") and words[0] not in options("pipeline"):
        words = [f"associator={words[0]}", *words[1:]]
    own = {"pipeline": "motion"} | split_pipeline(words)
    for key in own | shared:
        require(key not in RUN_SETTINGS, f"{key}= is a setting of mottrack track alone.")
    bare = compose("track", {key: value for key, value in own.items() if "." not in key})
    has_detector = NAME_KEY in bare.detector
    follows = not has_detector and getattr(load_class("propagator", bare.propagator[NAME_KEY]), "needs_pixels", False)
    unwanted: tuple[str, ...] = _DETECTOR_KEYS if follows else ("seeds",)
    if "detector" in own or "detections" in own:
        unwanted += _DETECTOR_KEYS[:2]
    settings = {key: value for key, value in shared.items() if key.partition(".")[0] not in unwanted} | own
    if follows and not bare.seeds:
        settings.setdefault("seeds", "gt")
    elif not (follows or has_detector or "detector" in settings):
        settings.setdefault("detections", "det.txt")
    config = compose("track", settings)
    require(config.seeds not in ("select", "restart"), f"seeds={config.seeds} works with mottrack track alone.")
    return config
