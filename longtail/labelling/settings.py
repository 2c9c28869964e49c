"""The `pseudo_label` block, which `longtail label` fills from its options."""

from importlib.util import find_spec
from typing import Annotated, Literal

from pydantic import Field

from longtail import architectures, hardware
from longtail.runtime.errors import LongtailError
from longtail.scoring.settings import ScoringSettings

Share = Annotated[float, Field(ge=0.5, le=1)]


class LabellingSettings(ScoringSettings):
    engine: Literal["exact", "int8", "cascade"]
    agreement: Share
    class_agreement: Share
    check_sample: Annotated[int, Field(ge=200, le=200_000)] | Literal["auto"]
    fit_sample: Annotated[int, Field(ge=100, le=1_000_000)] | Literal["auto"]
    small_encoder: str | None
    executor: Literal["local", "ray"]
    address: str = Field(min_length=1)
    workers: Annotated[int, Field(ge=1, le=1024)] | Literal["auto"]

    def check(self, arch: str) -> None:
        """Refuse what cannot work with a teacher of `arch`, or on this machine."""
        hardware.check_names(self.device, self.precision)
        if self.executor == "local":
            hardware.choose(self.device, self.precision)
            if self.address != "local":
                raise LongtailError("an address is for Ray; set the executor to ray")
        else:
            _need("ray", "ray", "the executor ray")
            if ":" in self.device:
                raise LongtailError("Ray gives each worker its GPU; set the device to cuda or auto")
        if self.engine == "int8":
            if arch != "bert":
                raise LongtailError(f"the engine int8 is for bert, not {arch}; choose exact")
            if self.device.startswith("cuda"):
                raise LongtailError("the engine int8 runs on a CPU; on a GPU choose exact")
            for module in ("onnxruntime", "onnx"):
                _need(module, "int8", "the engine int8")
        if self.engine == "cascade" and arch in architectures.ESTIMATORS:
            raise LongtailError(f"the engine cascade is for networks, not {arch}; choose exact")

    def outcome(self) -> dict[str, object]:
        """The settings that decide the rows. A job may resume with any others changed."""
        names = {"engine"}
        if self.engine != "exact":
            names |= {"agreement", "class_agreement", "check_sample"}
        if self.engine == "cascade":
            names |= {"fit_sample", "small_encoder"}
        return self.model_dump(include=names)


def _need(module: str, extra: str, what: str) -> None:
    if find_spec(module) is None:
        raise LongtailError(
            f"{what} needs {module}; in longtail's checkout, run: pip install '.[{extra}]'"
        )
