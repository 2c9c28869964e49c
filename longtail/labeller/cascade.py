"""The engine `cascade`: an n-gram model, a small encoder and the teacher in int8, in that order.

The first two learn the teacher's calibrated scores, so their own need no calibration.
"""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from longtail.core.console import log
from longtail.core.errors import LongtailError
from longtail.core.hub import pretrained_model
from longtail.labeller import engines, students
from longtail.labeller.engines import INT8, FitInputs, Int8Engine, Score, Step
from longtail.models import registry
from longtail.models.folder import Description
from longtail.models.model import Model
from longtail.models.registry import ENCODER
from longtail.models.tokens import Encoded, Tokeniser

if TYPE_CHECKING:
    from longtail.models.network import Network

NGRAMS, SMALL = "ngrams", "small_encoder"
_NGRAM_WEIGHTS = "model.safetensors"
_NGRAM_COST = 0.004
_LARGEST_SMALL = 1 / 3  # of the teacher's size
_CANDIDATES = 3  # tweets to choose among, for each one of `fit_sample`
_MINILM_WEIGHTS = 10.6e6
_NGRAM_FIT_SECONDS = 2e-4  # for each candidate


def _load_ngrams(folder: Path, teacher: Model) -> Step:
    score = students.NgramModel.load(folder / _NGRAM_WEIGHTS).score
    return Step(lambda encoded: teacher.description.activate(score(encoded)))


def _small_scorer(net: Callable[[], "Network"], folder: Path, teacher: Model) -> Score:
    if (folder / engines.GRAPH).exists():
        return engines.load_quantised(folder)
    from longtail.models.runtimes.packed import fastest_in_torch

    return fastest_in_torch(net(), teacher.device, teacher.precision).score


def _load_small_encoder(folder: Path, teacher: Model) -> Step:
    net = cache(lambda: students.load(teacher.description, folder))  # torch is slow to import
    logits = _small_scorer(net, folder, teacher)

    def score(encoded: Encoded) -> np.ndarray:
        return teacher.description.activate(logits(encoded))

    limit = teacher.description.model_settings().max_tokens
    own, teachers = (each and Tokeniser.load(each, limit) for each in (folder, teacher.folder))
    if own and teachers and own.same_as(teachers):  # as for MiniLM and the uncased BERT
        return Step(score)
    encode = (own or net()).encode
    return Step(score, lambda texts: Encoded.of(encode(texts)))


class CascadeEngine(engines.Engine):
    steps: ClassVar[dict[str, engines.StepLoader]] = {
        NGRAMS: _load_ngrams,
        SMALL: _load_small_encoder,
        **Int8Engine.steps,
    }
    deciding_settings = (*Int8Engine.deciding_settings, "fit_sample", "small_encoder")

    def check(self, arch: str) -> None:
        if not registry.settings_type(arch).is_network:
            raise LongtailError(f"the engine cascade is for networks, not {arch}; choose exact")

    def fit_rows(self, pool_rows: int) -> int:
        if self.settings.fit_sample == "auto":
            return min(max(2000, pool_rows // 6), 100_000)
        return self.settings.fit_sample

    def further_rows(self, fit_rows: int) -> int:
        return (_CANDIDATES - 1) * fit_rows

    def estimate(self, work: engines.Workload) -> engines.TimeEstimate | None:
        """The shares are those of OLID's teachers on public tweets, at an agreement of 99%."""
        if not registry.settings_type(work.arch).is_network:
            return None
        quick, fitting = 1.0, engines.START_SECONDS + work.checked * work.teacher
        if engines.int8_suits(work):
            quick, fitting = engines.INT8_COSTS[work.precision], engines.int8_fitting_seconds(work)
        candidates, size = _CANDIDATES * work.fitted, _MINILM_WEIGHTS / work.weights
        cost, labelled = 0.3 * quick, 0.33
        if self._small_checkpoint(work.arch) and size <= _LARGEST_SMALL:
            cost, labelled = (0.4 * size + 0.13) * quick, 0.2
            fitting += candidates * size * (1 + 0.5 * quick) * work.teacher_here
        asking = labelled * quick * min(work.teacher, work.teacher_here)
        fitting += candidates * (asking + _NGRAM_FIT_SECONDS)
        strictness = math.log(1 - self.settings.agreement, 0.01)
        scoring = min(1, strictness * (cost + engines.NEAR_TIES)) * work.teacher
        return engines.TimeEstimate(fitting, work.rows * (1.1 * work.reading + scoring))

    def download(self, teacher: Description) -> None:
        if checkpoint := self._small_checkpoint(teacher.arch):
            from transformers import AutoModel

            pretrained_model(AutoModel, checkpoint, lambda model: model)

    def fit(self, inputs: FitInputs, folder: Path) -> dict[str, float]:
        from longtail.models.runtimes import onnx_export

        in_int8 = inputs.for_cpu and inputs.teacher.description.arch == ENCODER
        if in_int8 and not onnx_export.can_run(inputs.net):
            log.info(
                "no step will run in int8: that needs the int8 extra, and a teacher under 2 GB"
            )
            in_int8 = False

        last = Int8Engine(self.settings).fit(inputs, folder) if in_int8 else {}
        if in_int8 and inputs.here:
            inputs = _taught_in_int8(inputs, folder)
        teaching, costs = students.Teaching(inputs), {NGRAMS: _NGRAM_COST}
        small, size = self._small_encoder(inputs)
        if small is None:
            ngrams = teaching.ngrams_alone()
        else:

            def scorer() -> Score:
                if in_int8:
                    engines.save_quantised(small, inputs.texts, folder / SMALL)
                return _small_scorer(lambda: small, folder / SMALL, inputs.teacher)

            ngrams = teaching.ngrams_and(small, scorer)
            small.save(folder / SMALL)
            if in_int8:
                engines.save_quantised(small, inputs.texts, folder / SMALL)
            costs[SMALL] = size * last.get(INT8, 1)
        (folder / NGRAMS).mkdir()
        ngrams.save(folder / NGRAMS / _NGRAM_WEIGHTS)
        return costs | last

    def _small_checkpoint(self, arch: str) -> str | None:
        return self.settings.small_encoder if arch == ENCODER else None

    def _small_encoder(self, inputs: FitInputs) -> tuple["Network | None", float]:
        """The untrained encoder, if one would help, and its size as a share of the teacher's."""
        teacher = inputs.teacher.description
        if not (checkpoint := self._small_checkpoint(teacher.arch)):
            return None, 0
        if find_spec("pytorch_lightning") is None:
            log.info("there will be no small encoder: teaching it needs pytorch-lightning")
            return None, 0
        net = students.create(teacher, checkpoint)
        if (size := students.relative_size(net, inputs.net)) > _LARGEST_SMALL:
            log.info("%s is not much smaller than the teacher", checkpoint)
            return None, 0
        return net, size


def _taught_in_int8(inputs: FitInputs, folder: Path) -> FitInputs:
    """The teacher in eight bits teaches as well: its error is far below that of its pupils."""
    score = engines.load_int8_teacher(folder / INT8, inputs.teacher).score
    return replace(
        inputs, ask=partial(engines.in_parts, "labelling a sample", score, inputs.encoded)
    )
