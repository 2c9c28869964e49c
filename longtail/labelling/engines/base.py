"""What the job and its workers ask of every engine.

An engine labels through a chain of models. Each model before the teacher is a step: it labels the
tweets that it is sure of, and passes the rest on. The teacher labels whatever is left.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, ClassVar, Literal

import numpy as np
from pydantic import Field

from longtail.runtime.errors import LongtailError
from longtail.scoring.folder import Description
from longtail.scoring.model import Model
from longtail.scoring.settings import ScoringSettings

if TYPE_CHECKING:
    from longtail.nets.parts.encoded import Encoded
    from longtail.nets.parts.network import Network

Share = Annotated[float, Field(ge=0.5, le=1)]
# From normalised texts, and the teacher's tokens for them, to calibrated probabilities.
Step = Callable[[list[str], "Encoded"], np.ndarray]
# From the folder that a step was saved in, and its teacher, to the step.
StepLoader = Callable[[Path, Model], Step]


class EngineSettings(ScoringSettings):
    """The part of the `pseudo_label` block that engines read."""

    agreement: Share
    class_agreement: Share
    check_sample: Annotated[int, Field(ge=200, le=200_000)] | Literal["auto"]
    fit_sample: Annotated[int, Field(ge=100, le=1_000_000)] | Literal["auto"]
    small_encoder: str | None


@dataclass(frozen=True)
class FitInputs:
    teacher: Model
    net: "Network"  # the teacher's
    texts: list[str]  # a normalised sample of the pool
    logits: np.ndarray  # the teacher's for `texts`, calibrated, and with a mean of 0 in each row
    for_cpu: bool  # whether the workers that will run the steps are on CPUs


class Engine:
    """A subclass overrides what it needs. The defaults describe a chain of the teacher alone."""

    name: ClassVar[str]
    steps: ClassVar[Mapping[str, StepLoader]] = {}  # all that `fit` may make, by name
    deciding_settings: ClassVar[tuple[str, ...]] = ()  # those that can change a row

    def __init__(self, settings: EngineSettings) -> None:
        self.settings = settings

    @property
    def device(self) -> str:
        """The device that the workers ask for, which may be `auto`."""
        return self.settings.device

    def check(self, arch: str) -> None:
        """Refuse what cannot work with a teacher of `arch`, or on this machine."""

    def fit_rows(self, pool_rows: int) -> int:
        """How many of the pool's tweets `fit` wants."""
        return 0

    def download(self, teacher: Description) -> None:
        """Fetch what `fit` will need, so that a wrong name fails before the long work."""

    def fit(self, inputs: FitInputs, folder: Path) -> dict[str, float]:
        """Save each step under its name in `folder`, and give their costs, quickest first.

        A cost is the work for one tweet, where the teacher's is 1. It is a fixed figure and not a
        timing, so that every run chooses the same chain.
        """
        return {}


def require_extra(module: str, extra: str, what: str) -> None:
    if find_spec(module) is None:
        raise LongtailError(
            f"{what} needs {module}; in longtail's checkout, run: pip install '.[{extra}]'"
        )
