"""Multi-object tracking. The names below load on first use, so that importing the package is instant."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from mottrack.api import create_pipeline as create_pipeline
    from mottrack.api import create_tracker as create_tracker
    from mottrack.api import track as track
    from mottrack.api import track_many as track_many
    from mottrack.assignment import assign as assign
    from mottrack.association.cascade import Candidates as Candidates
    from mottrack.association.cascade import Cascade as Cascade
    from mottrack.errors import DamagedSourceError as DamagedSourceError
    from mottrack.errors import InputError as InputError
    from mottrack.evaluation.scoring import Evaluation as Evaluation
    from mottrack.evaluation.scoring import evaluate as evaluate
    from mottrack.interfaces import Associator as Associator
    from mottrack.interfaces import Detector as Detector
    from mottrack.interfaces import Embedder as Embedder
    from mottrack.interfaces import Propagator as Propagator
    from mottrack.lifecycle import LifeCycle as LifeCycle
    from mottrack.pipeline import Pipeline as Pipeline
    from mottrack.refinement import refine as refine
    from mottrack.table import TrackTable as TrackTable
    from mottrack.tracker import Tracker as Tracker
    from mottrack.types import Detections as Detections
    from mottrack.types import Frame as Frame
    from mottrack.types import Tracks as Tracks

__version__ = "0.2.0"

_EXPORTS = {
    "api": ("create_pipeline", "create_tracker", "track", "track_many"),
    "assignment": ("assign",),
    "association.cascade": ("Candidates", "Cascade"),
    "errors": ("DamagedSourceError", "InputError"),
    "evaluation.scoring": ("Evaluation", "evaluate"),
    "interfaces": ("Associator", "Detector", "Embedder", "Propagator"),
    "lifecycle": ("LifeCycle",),
    "pipeline": ("Pipeline",),
    "refinement": ("refine",),
    "table": ("TrackTable",),
    "tracker": ("Tracker",),
    "types": ("Detections", "Frame", "Tracks"),
}
_HOMES = {name: module for module, names in _EXPORTS.items() for name in names}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'mottrack' has no attribute {name!r}")
    globals()[name] = getattr(import_module(f"mottrack.{_HOMES[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
