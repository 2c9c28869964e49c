"""The engine `cascade`: an n-gram model, a small encoder and the teacher in int8, in that order.

The first two learn the teacher's calibrated scores, so their own need no calibration.
"""

import math
from collections.abc import Callable
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from longtail import architectures
from longtail.labelling.engines import int8
from longtail.labelling.engines.base import (
    START_SECONDS,
    Engine,
    Estimate,
    FitInputs,
    OwnTokensStep,
    Step,
    StepLoader,
    Workload,
    in_parts,
)
from longtail.labelling.engines.exact import fastest_exact
from longtail.labelling.engines.int8 import ENCODER_ARCH, INT8, INT8_COSTS, Int8Engine
from longtail.runtime.console import log
from longtail.runtime.errors import LongtailError
from longtail.scoring.folder import Description
from longtail.scoring.model import Model

if TYPE_CHECKING:
    from longtail.labelling.engines.parts.teaching import Score
    from longtail.nets.parts.network import Network

NGRAMS, SMALL = "ngrams", "small_encoder"
_NGRAM_WEIGHTS = "model.safetensors"
_NGRAM_COST = 0.004
_LARGEST_SMALL = 1 / 3  # of the teacher's size
_CANDIDATES = 3  # tweets to choose among, for each one of `fit_sample`
_MINILM_WEIGHTS = 10.6e6
_NGRAM_FIT_SECONDS = 2e-4  # for each of those


def _load_ngrams(folder: Path, teacher: Model) -> Step:
    from longtail.labelling.engines.parts.ngram_model import NgramModel

    model = NgramModel.load(folder / _NGRAM_WEIGHTS)
    return lambda _, encoded: model.score(encoded)


def _small_scorer(net: "Network", folder: Path, teacher: Model) -> "Score":
    from longtail.scoring.network import NetworkScorer

    if (folder / int8.GRAPH).exists():
        return int8.load_quantised(folder)
    return fastest_exact(NetworkScorer(net, teacher.device, teacher.precision), convert=False)[1]


def _load_small_encoder(folder: Path, teacher: Model) -> Step:
    from longtail.labelling.engines.parts import small_encoder
    from longtail.nets.parts.encoded import Encoded

    net = small_encoder.load(teacher.description, folder)
    score = _small_scorer(net, folder, teacher)
    if small_encoder.reads_the_same_tokens(net, teacher.scorer):
        return lambda _, encoded: score(encoded)
    return OwnTokensStep(lambda texts: Encoded.of(net.encode(texts)), score)


class CascadeEngine(Engine):
    name = "cascade"
    steps: ClassVar[dict[str, StepLoader]] = {
        NGRAMS: _load_ngrams,
        SMALL: _load_small_encoder,
        **Int8Engine.steps,
    }
    deciding_settings = (*Int8Engine.deciding_settings, "fit_sample", "small_encoder")

    def check(self, arch: str) -> None:
        if not architectures.settings_type(arch).is_network:
            raise LongtailError(f"the engine cascade is for networks, not {arch}; choose exact")

    def fit_rows(self, pool_rows: int) -> int:
        if self.settings.fit_sample == "auto":
            return min(max(2000, pool_rows // 6), 100_000)
        return self.settings.fit_sample

    def further_rows(self, fit_rows: int) -> int:
        return (_CANDIDATES - 1) * fit_rows

    def estimate(self, work: Workload) -> Estimate | None:
        """The shares are those of OLID's teachers on public tweets, at an agreement of 99%."""
        if not architectures.settings_type(work.arch).is_network:
            return None
        quick, fitting = 1.0, START_SECONDS + work.checked * work.teacher
        if int8.available(work):
            quick, fitting = INT8_COSTS[work.precision], int8.fitting_seconds(work)
        candidates, size = _CANDIDATES * work.fitted, _MINILM_WEIGHTS / work.weights
        cost, labelled = 0.3 * quick, 0.33
        if self._small_checkpoint(work.arch) and size <= _LARGEST_SMALL:
            cost, labelled = (0.4 * size + 0.13) * quick, 0.2
            fitting += candidates * size * (1 + 0.5 * quick) * work.teacher_here
        asking = labelled * quick * min(work.teacher, work.teacher_here)
        fitting += candidates * (asking + _NGRAM_FIT_SECONDS)
        strictness = math.log(1 - self.settings.agreement, 0.01)
        scoring = min(1, strictness * (cost + int8.NEAR_TIES)) * work.teacher
        return Estimate(fitting, work.rows * (1.1 * work.reading + scoring))

    def download(self, teacher: Description) -> None:
        if checkpoint := self._small_checkpoint(teacher.arch):
            from longtail.labelling.engines.parts import small_encoder

            small_encoder.download(checkpoint)

    def fit(self, inputs: FitInputs, folder: Path) -> dict[str, float]:
        from longtail.labelling.engines.parts import onnx_runtime
        from longtail.labelling.engines.parts.teaching import Teaching

        in_int8 = inputs.for_cpu and inputs.teacher.description.arch == ENCODER_ARCH
        if in_int8 and not onnx_runtime.can_run(inputs.net):
            log.info(
                "no step will run in int8: that needs the int8 extra, and a teacher under 2 GB"
            )
            in_int8 = False

        last = Int8Engine(self.settings).fit(inputs, folder) if in_int8 else {}
        ask = _ask_int8(inputs, folder) if in_int8 and inputs.here else inputs.ask
        teaching, costs = Teaching(inputs, ask), {NGRAMS: _NGRAM_COST}
        small, size = self._small_encoder(inputs)
        if small is None:
            ngrams = teaching.ngrams_alone()
        else:

            def scorer() -> "Score":
                if in_int8:
                    int8.save_quantised(small, inputs.texts, folder / SMALL)
                return _small_scorer(small, folder / SMALL, inputs.teacher)

            ngrams = teaching.ngrams_and(small, scorer)
            small.save(folder / SMALL)
            if in_int8:
                int8.save_quantised(small, inputs.texts, folder / SMALL)
            costs[SMALL] = size * last.get(INT8, 1)
        (folder / NGRAMS).mkdir()
        ngrams.save(folder / NGRAMS / _NGRAM_WEIGHTS)
        return costs | last

    def _small_checkpoint(self, arch: str) -> str | None:
        return self.settings.small_encoder if arch == ENCODER_ARCH else None

    def _small_encoder(self, inputs: FitInputs) -> tuple["Network | None", float]:
        """The untrained encoder, if one would help, and its size as a share of the teacher's."""
        from longtail.labelling.engines.parts import small_encoder

        teacher = inputs.teacher.description
        if not (checkpoint := self._small_checkpoint(teacher.arch)):
            return None, 0
        if find_spec("pytorch_lightning") is None:
            log.info("there will be no small encoder: teaching it needs pytorch-lightning")
            return None, 0
        net = small_encoder.create(teacher, checkpoint)
        if (size := small_encoder.relative_size(net, inputs.net)) > _LARGEST_SMALL:
            log.info("%s is not much smaller than the teacher", checkpoint)
            return None, 0
        return net, size


def _ask_int8(inputs: FitInputs, folder: Path) -> Callable[[np.ndarray], np.ndarray]:
    """The teacher in eight bits teaches as well: its error is far below that of its pupils."""
    score, calibrate = int8.load_quantised(folder / INT8), inputs.teacher.description.calibrate
    return partial(
        in_parts, "labelling a sample", lambda rows: calibrate(score(inputs.encoded.take(rows)))
    )
