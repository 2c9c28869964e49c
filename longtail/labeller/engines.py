"""What the job and its workers ask of every engine, and the engines `exact` and `int8`.

An engine labels through a chain of models. Each model before the teacher is a step: it labels the
tweets that it is sure of, and passes the rest on. The teacher labels whatever is left.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, ClassVar, Literal, NamedTuple

import numpy as np
from pydantic import Field

from longtail.core.console import progress
from longtail.core.errors import LongtailError, require_extra
from longtail.core.shards import chunks
from longtail.models.folder import Description
from longtail.models.model import CHUNK, CHUNK_CHARACTERS, Model
from longtail.models.registry import ENCODER, ScoringSettings
from longtail.models.runtimes import onnx_scorer
from longtail.models.tokens import Encoded

if TYPE_CHECKING:
    from longtail.models.network import Network

START_SECONDS = 10  # to load the models and start workers once more, for fitting
_AT_ONCE = 2048
INT8 = "teacher_int8"
# The work for a tweet, as a share of the teacher's in each precision. A CPU that has bf16 also has
# quicker instructions for int8, but gains less from them.
INT8_COSTS = {"fp32": 0.55, "bf16": 0.6}
NEAR_TIES = 0.02  # the share of tweets that usually goes on to the teacher itself
GRAPH = "int8.onnx"
_RANGE_SAMPLE = 256  # tweets from which the range of each layer's input is found
_WEIGHTS_A_SECOND = 8e6  # in quantising

_Share = Annotated[float, Field(ge=0.5, le=1)]
Score = Callable[[Encoded], np.ndarray]  # from tokens to probabilities


class Step(NamedTuple):
    score: Score  # calibrated
    encode: Callable[[list[str]], Encoded] | None = None  # None if it reads the teacher's tokens


StepLoader = Callable[[Path, Model], Step]  # from the folder that it was saved in, and its teacher


class EngineSettings(ScoringSettings):
    """The part of the `pseudo_label` block that engines read."""

    agreement: _Share
    class_agreement: _Share
    check_sample: Annotated[int, Field(ge=200, le=200_000)] | Literal["auto"]
    fit_sample: Annotated[int, Field(ge=100, le=1_000_000)] | Literal["auto"]
    small_encoder: str | None


@dataclass(frozen=True)
class FitInputs:
    teacher: Model
    net: "Network"  # the teacher's
    texts: list[str]  # a normalised sample of the pool, in random order
    encoded: Encoded  # the teacher's tokens for them
    ask: Callable[[np.ndarray], np.ndarray]  # the teacher's probabilities for some of their rows
    for_cpu: bool  # whether the workers that will run the steps are on CPUs
    here: bool  # whether those workers are on this machine
    passed_on: Callable[[Step], float]  # how many of the pool's tweets, behind that step alone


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


class TimeEstimate(NamedTuple):
    """In seconds."""

    fitting: float
    labelling: float


class Engine:
    """A subclass overrides what it needs. The defaults describe a chain of the teacher alone."""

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

    def further_rows(self, fit_rows: int, pool_rows: int) -> int:
        """How many more tweets `fit` wants to choose among. They do not identify the job."""
        return 0

    def estimate(self, work: Workload) -> TimeEstimate | None:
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


def encode_in_parts(encode: Callable[[list[str]], Encoded], texts: list[str]) -> Encoded:
    """`encode(texts)`, in bounded memory."""
    parts = [encode(texts[part]) for part in chunks(map(len, texts), CHUNK, CHUNK_CHARACTERS)]
    return Encoded.join(parts)


def in_parts(description: str, score: Score, encoded: Encoded, rows: np.ndarray) -> np.ndarray:
    """Score some rows of `encoded`, in bounded memory and with a progress bar."""
    parts = []
    with progress(description, "tweets", len(rows)) as bar:
        for part in np.array_split(rows, -(-len(rows) // _AT_ONCE)):
            parts.append(score(encoded.take(part)))
            bar.update(len(part))
    return np.vstack(parts)


class ExactEngine(Engine):
    def estimate(self, work: Workload) -> TimeEstimate:
        return TimeEstimate(0, work.rows * (work.reading + work.teacher))


def int8_suits(work: Workload) -> bool:
    from longtail.models.runtimes import onnx_export

    # The embeddings can be the other half.
    fits = work.weights <= onnx_export.MAX_PARAMETERS / 2
    return work.for_cpu and work.arch == ENCODER and fits and onnx_export.onnx_installed()


def int8_fitting_seconds(work: Workload) -> float:
    """To start workers, quantise the teacher, and run the held-out tweets through both forms."""
    quantising = work.weights / _WEIGHTS_A_SECOND + _RANGE_SAMPLE * work.teacher_here
    checking = work.checked * (work.teacher + INT8_COSTS[work.precision] * work.teacher_here)
    return START_SECONDS + quantising + checking


def save_quantised(net: "Network", texts: list[str], folder: Path) -> None:
    import onnx

    from longtail.models.runtimes import onnx_export
    from longtail.models.runtimes.int8 import quantise

    graph = onnx.load_model_from_string(onnx_export.packed_graph(net.cpu()))
    encoded = Encoded.of(net.encode(texts[:_RANGE_SAMPLE]))
    batches = encoded.sorted_batches(onnx_scorer.TOKEN_BUDGET)
    quantise(graph, (onnx_scorer.feed(encoded, rows) for rows in batches))
    folder.mkdir(exist_ok=True)
    (folder / GRAPH).write_bytes(graph.SerializeToString())


def load_quantised(folder: Path) -> Score:
    require_extra("onnxruntime", "int8", "a job with steps in int8")
    return onnx_scorer.OnnxScorer((folder / GRAPH).read_bytes()).score


def load_int8_teacher(folder: Path, teacher: Model) -> Step:
    score = load_quantised(folder)
    return Step(lambda encoded: teacher.description.probabilities(score(encoded)))


class Int8Engine(Engine):
    steps: ClassVar[dict[str, StepLoader]] = {INT8: load_int8_teacher}
    deciding_settings = ("agreement", "class_agreement", "check_sample")

    @property
    def device(self) -> str:
        return "cpu"

    def check(self, arch: str) -> None:
        if arch != ENCODER:
            raise LongtailError(f"the engine int8 is for {ENCODER}, not {arch}; choose exact")
        if self.settings.device.startswith("cuda"):
            raise LongtailError("the engine int8 runs on a CPU; on a GPU choose exact")
        require_extra("onnx", "int8", "the engine int8")

    def fit_rows(self, pool_rows: int) -> int:
        return _RANGE_SAMPLE

    def estimate(self, work: Workload) -> TimeEstimate | None:
        if not int8_suits(work):
            return None
        scoring = (INT8_COSTS[work.precision] + NEAR_TIES) * work.teacher
        return TimeEstimate(int8_fitting_seconds(work), work.rows * (work.reading + scoring))

    def fit(self, inputs: FitInputs, folder: Path) -> dict[str, float]:
        save_quantised(inputs.net, inputs.texts, folder / INT8)
        return {INT8: INT8_COSTS[inputs.teacher.precision]}
