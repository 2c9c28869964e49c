"""The list of engines. A new engine is a file in this package and an entry here."""

from pathlib import Path

from longtail.labelling.engines.auto import AutoEngine
from longtail.labelling.engines.base import Engine, Step
from longtail.labelling.engines.cascade import CascadeEngine
from longtail.labelling.engines.exact import ExactEngine
from longtail.labelling.engines.int8 import Int8Engine
from longtail.scoring.model import Model

ENGINES: dict[str, type[Engine]] = {
    engine.name: engine for engine in (ExactEngine, Int8Engine, CascadeEngine, AutoEngine)
}


def load_step(name: str, engine: Path, teacher: Model) -> Step:
    """The step `name` of the fitted engine in the folder `engine`."""
    loaders = {step: load for kind in ENGINES.values() for step, load in kind.steps.items()}
    return loaders[name](engine / name, teacher)
