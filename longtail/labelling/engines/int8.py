"""The engine `int8`: an encoder quantised to eight bits, with the teacher for near ties."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from longtail.labelling.engines.base import (
    START_SECONDS,
    Engine,
    Estimate,
    FitInputs,
    Step,
    StepLoader,
    Workload,
)
from longtail.runtime.errors import LongtailError
from longtail.runtime.extras import require_extra
from longtail.scoring.model import Model

if TYPE_CHECKING:
    from longtail.nets.parts.encoded import Encoded
    from longtail.nets.parts.network import Network

INT8 = "teacher_int8"
# The work for a tweet, as a share of the teacher's in each precision. A CPU that has bf16 also has
# quicker instructions for int8, but gains less from them.
INT8_COSTS = {"fp32": 0.55, "bf16": 0.6}
NEAR_TIES = 0.02  # the share of tweets that usually goes on to the teacher itself
ENCODER_ARCH = "bert"  # the architecture that the quantiser is made for
GRAPH = "int8.onnx"
_RANGE_SAMPLE = 256  # tweets from which the range of each layer's input is found
_WEIGHTS_A_SECOND = 8e6  # in quantising


def available(work: Workload) -> bool:
    from longtail.scoring import onnx_graphs

    small_enough = (
        work.weights <= onnx_graphs.MAX_PARAMETERS / 2
    )  # embeddings can be the other half
    return work.for_cpu and work.arch == ENCODER_ARCH and small_enough and onnx_graphs.installed()


def fitting_seconds(work: Workload) -> float:
    """To start workers, quantise the teacher, and run the held-out tweets through both forms."""
    quantising = work.weights / _WEIGHTS_A_SECOND + _RANGE_SAMPLE * work.teacher_here
    checking = work.checked * (work.teacher + INT8_COSTS[work.precision] * work.teacher_here)
    return START_SECONDS + quantising + checking


def save_quantised(net: "Network", texts: list[str], folder: Path) -> None:
    import onnx

    from longtail.labelling.engines.parts import onnx_runtime
    from longtail.labelling.engines.parts.quantising import quantise
    from longtail.nets.parts.encoded import Encoded

    graph = onnx.load_model_from_string(onnx_runtime.export(net.cpu()))
    encoded = Encoded.of(net.encode(texts[:_RANGE_SAMPLE]))
    batches = encoded.sorted_batches(onnx_runtime.TOKEN_BUDGET)
    quantise(graph, (onnx_runtime.feed(encoded, rows) for rows in batches))
    folder.mkdir(exist_ok=True)
    (folder / GRAPH).write_bytes(graph.SerializeToString())


def load_quantised(folder: Path) -> Callable[["Encoded"], np.ndarray]:
    from longtail.labelling.engines.parts.onnx_runtime import OnnxScorer
    from longtail.scoring import onnx_graphs

    if not onnx_graphs.installed():
        raise LongtailError("this job was begun with the int8 extra; install it on every machine")
    return OnnxScorer((folder / GRAPH).read_bytes()).score


def _load_teacher(folder: Path, teacher: Model) -> Step:
    score = load_quantised(folder)
    return lambda _, encoded: teacher.description.calibrate(score(encoded))


class Int8Engine(Engine):
    name = "int8"
    steps: ClassVar[dict[str, StepLoader]] = {INT8: _load_teacher}
    deciding_settings = ("agreement", "class_agreement", "check_sample")

    @property
    def device(self) -> str:
        return "cpu"

    def check(self, arch: str) -> None:
        if arch != ENCODER_ARCH:
            raise LongtailError(f"the engine int8 is for {ENCODER_ARCH}, not {arch}; choose exact")
        if self.settings.device.startswith("cuda"):
            raise LongtailError("the engine int8 runs on a CPU; on a GPU choose exact")
        for module in ("onnxruntime", "onnx"):
            require_extra(module, "int8", "the engine int8")

    def fit_rows(self, pool_rows: int) -> int:
        return _RANGE_SAMPLE

    def estimate(self, work: Workload) -> Estimate | None:
        if not available(work):
            return None
        scoring = (INT8_COSTS[work.precision] + NEAR_TIES) * work.teacher
        return Estimate(fitting_seconds(work), work.rows * (work.reading + scoring))

    def fit(self, inputs: FitInputs, folder: Path) -> dict[str, float]:
        save_quantised(inputs.net, inputs.texts, folder / INT8)
        return {INT8: INT8_COSTS[inputs.teacher.precision]}
