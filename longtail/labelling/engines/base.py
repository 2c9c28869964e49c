"""What the job and its workers ask of every engine.

An engine labels through a chain of models. Each model before the teacher is a step: it labels the
tweets that it is sure of, and passes the rest on. The teacher labels whatever is left.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, ClassVar, Literal, NamedTuple

import numpy as np
from pydantic import Field

from longtail.runtime.console import progress
from longtail.scoring.folder import Description
from longtail.scoring.model import Model
from longtail.scoring.settings import ScoringSettings

if TYPE_CHECKING:
    from longtail.nets.parts.encoded import Encoded
    from longtail.nets.parts.network import Network

START_SECONDS = 10  # to load the models and start workers once more, for fitting
_AT_ONCE = 2048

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
    texts: list[str]  # a normalised sample of the pool, in random order
    encoded: "Encoded"  # the teacher's tokens for them
    ask: Callable[[np.ndarray], np.ndarray]  # the teacher's probabilities for some of their rows
    for_cpu: bool  # whether the workers that will run the steps are on CPUs
    here: bool  # whether those workers are on this machine


@dataclass(frozen=True)
class OwnTokensStep:
    """A step with a tokenizer of its own, which can then run ahead of the scoring."""

    encode: Callable[[list[str]], "Encoded"]
    score: Callable[["Encoded"], np.ndarray]

    def __call__(self, texts: list[str], _: "Encoded") -> np.ndarray:
        return self.score(self.encode(texts))


@dataclass(frozen=True)
class Workload:
    """What decides how long a job takes. The last three are seconds for one tweet."""

    rows: int
    checked: int  # tweets held out
    fitted: int  # tweets drawn to learn from
    arch: str
    weights: int  # those of the teacher that multiply each token
    for_cpu: bool
    precision: str
    reading: float  # to normalise and tokenise it
    teacher: float  # for the teacher to score it, on all the workers
    teacher_here: float  # the same, in the job's own process


class Estimate(NamedTuple):
    """In seconds."""

    fitting: float
    labelling: float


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

    def further_rows(self, fit_rows: int) -> int:
        """How many more tweets `fit` wants to choose among. They do not identify the job."""
        return 0

    def estimate(self, work: Workload) -> Estimate | None:
        """How long a job would take, or None if `auto` should never choose this engine for it."""
        return None

    def download(self, teacher: Description) -> None:
        """Fetch what `fit` will need, so that a wrong name fails before the long work."""

    def fit(self, inputs: FitInputs, folder: Path) -> dict[str, float]:
        """Save each step under its name in `folder`, and give their costs, quickest first.

        A cost is the work for one tweet, where the teacher's is 1. It is a fixed figure and not a
        timing, so that every run chooses the same chain.
        """
        return {}


def in_parts(
    description: str, score: Callable[[np.ndarray], np.ndarray], rows: np.ndarray
) -> np.ndarray:
    """`score(rows)`, in bounded memory and with a progress bar."""
    parts = []
    with progress(description, "tweets", len(rows)) as bar:
        for part in np.array_split(rows, -(-len(rows) // _AT_ONCE)):
            parts.append(score(part))
            bar.update(len(part))
    return np.vstack(parts)
