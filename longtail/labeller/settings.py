"""The `pseudo_label` block, and loading the engines that it can name."""

from pathlib import Path
from pkgutil import resolve_name
from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from longtail.core import hardware
from longtail.core.errors import LongtailError, require_extra
from longtail.core.hub import without_revision
from longtail.labeller.engines import Engine, EngineSettings, Step
from longtail.labeller.registry import AUTO, ENGINES
from longtail.models.model import Model

ENGINE_TYPES: dict[str, type[Engine]] = {
    name: resolve_name(place) for name, (place, _) in ENGINES.items()
}
_STEPS = {name: load for kind in ENGINE_TYPES.values() for name, load in kind.steps.items()}


class _AutoEngine(Engine):
    """Until the job has chosen, it may have any engine's steps and read any engine's settings."""

    steps = _STEPS
    deciding_settings = tuple(k for kind in ENGINE_TYPES.values() for k in kind.deciding_settings)


def load_step(name: str, engine: Path, teacher: Model) -> Step:
    """The step `name` of the fitted engine in the folder `engine`."""
    return _STEPS[name](engine / name, teacher)


def _engine_name(name: str) -> str:
    if name not in (*ENGINES, AUTO):
        raise ValueError(f"choose one of {', '.join(ENGINES)}, {AUTO}")
    return name


class LabellingSettings(EngineSettings):
    engine: Annotated[str, AfterValidator(_engine_name)]
    executor: Literal["local", "ray"]
    address: str = Field(min_length=1)
    workers: Annotated[int, Field(ge=1, le=1024)] | Literal["auto"]

    def make_engine(self) -> Engine:
        return _AutoEngine(self) if self.engine == AUTO else ENGINE_TYPES[self.engine](self)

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
