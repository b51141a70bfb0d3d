"""Running the pipelines of a comparison, sequence by sequence, and keeping each result with what it was made from."""

import itertools
import json
import os
import platform
import re
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

from omegaconf import OmegaConf

from mottrack.config.composition import leaves
from mottrack.config.pipelines import config_of
from mottrack.config.registry import COMPONENT_KINDS
from mottrack.digests import code_digest, content_digest, digest_of
from mottrack.errors import InputError
from mottrack.io.files import set_aside, write_text
from mottrack.io.sources import Sequence
from mottrack.pipeline import Pipeline
from mottrack.runner.outputs import output_paths, recording
from mottrack.runner.run import Run
from mottrack.study.entrants import Entrant
from mottrack.study.sharing import Workshop
from mottrack.study.stopwatch import Stopwatch

RECORD_VERSION = 1


def read_record(entrant: Entrant, sequence: Sequence) -> dict[str, Any]:
    """What was noted of a finished result, if the result is still as it was written. Otherwise nothing."""
    with suppress(OSError, ValueError, KeyError, TypeError):
        record = json.loads((entrant.folder / f"{sequence.name}.json").read_bytes())
        if record["result"] == content_digest(entrant.folder / f"{sequence.name}.txt"):
            return record
    return {}


class Trials:
    """Loads the pipelines, and tracks whatever has no valid result yet."""

    def __init__(self, entrants: list[Entrant], earlier: Path) -> None:
        """Results that are out of date are moved under `earlier`."""
        self._workshop, self._earlier = Workshop(), earlier
        self._pipelines = [(each, self._workshop.pipeline(each.config)) for each in entrants if each.config]
        self._digest = cache(content_digest)
        self._warm: set[str] = set()
        self.reused = 0

    def check(self, sequence: Sequence) -> None:
        """Refuse a pipeline that can't track this sequence, before any other has spent time on it."""
        for entrant, pipeline in self._pipelines:
            with _named(entrant, sequence):
                self._workshop.run(pipeline, sequence, entrant.config.seeds)

    def track(self, sequence: Sequence) -> Iterator[Entrant]:
        """Bring the sequence's results up to date, and yield each pipeline as it is done."""
        for entrant, pipeline in self._pipelines:
            with _named(entrant, sequence):
                run = self._workshop.run(pipeline, sequence, entrant.config.seeds)
                fingerprint = self._fingerprint(entrant.config, pipeline, run)
                if read_record(entrant, sequence).get("fingerprint") == fingerprint:
                    self.reused += 1
                else:
                    self._track(entrant, run, fingerprint)
            yield entrant
        self._workshop.forget_detections()

    def _track(self, entrant: Entrant, run: Run, fingerprint: str) -> None:
        if entrant.label not in self._warm:
            self._warm.add(entrant.label)
            _warm_up(run, entrant.config.seeds)
        name = run.sequence.name
        outputs, record_path = output_paths(entrant.folder, name), entrant.folder / f"{name}.json"
        set_aside([record_path, *outputs.values()], self._earlier, entrant.folder.name)
        stopwatch, config = Stopwatch(run, entrant.config.seeds), entrant.config.copy()
        config.source, config.render = "given", False
        with recording(run, outputs, config_of(run, config)) as write:
            for frame, tracks in stopwatch:
                write(frame, tracks)
        record = {
            "format_version": RECORD_VERSION,
            "fingerprint": fingerprint,
            "result": content_digest(outputs[".txt"]),
            "frames": stopwatch.frames,
            "seconds": stopwatch.stages(),
            "machine": f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores",
        }
        write_text(record_path, json.dumps(record, indent=2) + "\n")

    def _fingerprint(self, config: Any, pipeline: Pipeline, run: Run) -> str:
        """Of everything that the tracks depend on: settings, code, weights and inputs."""
        settings, sequence = dict(leaves(OmegaConf.to_container(config, resolve=True))), run.sequence
        components = [part for kind in COMPONENT_KINDS if (part := getattr(pipeline, kind))]
        modules = [type(part).__module__ for part in components]
        modules += [base.__module__ for part in components for base in type(part).__mro__ if _is_ours(base)]
        code = [part.revision for part in components], list(map(code_digest, modules))
        files = [path for path in (sequence.video, run.detector and run.detector.file) if path]
        files += sequence.images if run.has_images else []
        files += [run.seeds.rows.path] if run.seeds else []
        files += [path for key, value in settings.items() for path in _files_named(key, value)]
        timing = run.rate, run.expected_frames, sequence.stated_rate
        return digest_of(settings, code, timing, [self._digest(path) for path in files])


@contextmanager
def _named(entrant: Entrant, sequence: Sequence) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{entrant.label} on {sequence.name}: {error}") from None


def _is_ours(base: type) -> bool:
    """Another base class may come from a library of gigabytes, such as torch."""
    return base.__module__.startswith("mottrack")


def _files_named(key: str, value: Any) -> Iterator[Path]:
    """The files, and folders of weights, that a component's setting names."""
    if "." not in key or key == "detector.file":  # stored detections are the run's, which knows this sequence's file
        return
    for item in value if isinstance(value, list) else [value]:
        with suppress(OSError, RuntimeError, TypeError):  # it is no path
            path = Path(item).expanduser()
            if path.is_file() or path.is_dir() and path.name and re.search("weights|model|checkpoint", key):
                yield path


def _warm_up(run: Run, seeds: str | None) -> None:
    """Track a few frames untimed, since first calls load and compile code."""
    trial = Run(run.pipeline, run.sequence, seeds)
    with closing(trial.observations(overlapped=False)) as observations:
        for observation in itertools.islice(observations, 4 if run.has_images else 300):
            trial.step(observation)
