"""The `pseudo_label` block, and the engines that it can name."""

from pathlib import Path
from typing import Annotated, ClassVar, Literal

from pydantic import AfterValidator, Field

from longtail.core import hardware
from longtail.core.errors import LongtailError, require_extra
from longtail.core.hub import without_revision
from longtail.labeller.cascade import CascadeEngine
from longtail.labeller.engines import (
    Engine,
    EngineSettings,
    ExactEngine,
    Int8Engine,
    Step,
    StepLoader,
)
from longtail.models.model import Model


class AutoEngine(Engine):
    name = "auto"
    steps: ClassVar[dict[str, StepLoader]] = CascadeEngine.steps
    deciding_settings = CascadeEngine.deciding_settings


ENGINES: dict[str, type[Engine]] = {
    engine.name: engine for engine in (ExactEngine, Int8Engine, CascadeEngine, AutoEngine)
}


def load_step(name: str, engine: Path, teacher: Model) -> Step:
    """The step `name` of the fitted engine in the folder `engine`."""
    loaders = {step: load for kind in ENGINES.values() for step, load in kind.steps.items()}
    return loaders[name](engine / name, teacher)


def _engine_name(name: str) -> str:
    if name not in ENGINES:
        raise ValueError(f"choose one of {', '.join(ENGINES)}")
    return name


class LabellingSettings(EngineSettings):
    engine: Annotated[str, AfterValidator(_engine_name)]
    executor: Literal["local", "ray"]
    address: str = Field(min_length=1)
    workers: Annotated[int, Field(ge=1, le=1024)] | Literal["auto"]

    def make_engine(self) -> Engine:
        return ENGINES[self.engine](self)

    def check(self, arch: str) -> None:
        """Refuse what cannot work with a teacher of `arch`, or on this machine."""
        hardware.check_names(self.device, self.precision)
        if self.executor == "local":
            hardware.choose(self.device, self.precision)
            if self.address != "local":
                raise LongtailError("an address is for Ray; set the executor to ray")
        else:
            require_extra("ray", "ray", "the executor ray")
            if ":" in self.device:
                raise LongtailError("Ray gives each worker its GPU; set the device to cuda or auto")
        self.make_engine().check(arch)

    def placement_here(self, device: str, precision: str) -> dict[str, str]:
        """Where the job's own process runs the teacher, given where its workers do."""
        if self.executor == "ray":  # the head may lack the workers' GPU, or their precision
            device, precision = "cpu" if device == "cpu" else "auto", "auto"
        return {"device": device, "precision": precision}

    def outcome(self) -> dict[str, object]:
        """The settings that decide the rows. A job may resume with any others changed."""
        outcome = self.model_dump(include={"engine", *self.make_engine().deciding_settings})
        if name := outcome.get("small_encoder"):  # a job keeps the weights that it has fitted
            outcome["small_encoder"] = without_revision(name)
        return outcome
