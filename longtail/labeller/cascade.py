"""The engine `cascade`: a very quick model, perhaps a small encoder, and the teacher in int8.

The first is a CNN under an encoder, and a linear model of n-grams under a smaller teacher. It and
the small encoder learn the teacher's calibrated scores, so their own need no calibration.
"""

import math
from dataclasses import replace
from functools import cache, partial
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from longtail.core import hardware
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

NGRAMS, CNN, SMALL = "ngrams", "cnn", "small_encoder"
_FILE = "model.safetensors"
_NGRAM_COST = 0.004
_CNN_WEIGHTS = 650_000  # in an encoder that takes as long, which is five times its own number
_LARGEST_SIZE = 1 / 3  # of the CNN, as a share of the teacher's
CANDIDATES = 3  # tweets to choose among, for each one of `fit_sample`
# With `auto`, the most candidates, for each unit of the square root of the pool's size. More would
# take longer to learn from than they win back.
_CANDIDATES_BY_ROOT = 125
_USUALLY_LEFT = 0.3  # by the first model, of public tweets at an agreement of 99%
_SMALL_SETTLES = 1 / 4  # of what the first model leaves; MiniLM has done no better than this
_TEACHING_COST = 3  # for each candidate, in scorings of a tweet by the model that is taught


def _as_step(score: Score, teacher: Model) -> Step:
    return Step(lambda encoded: teacher.description.activate(score(encoded)))


def _load_ngrams(folder: Path, teacher: Model) -> Step:
    return _as_step(students.NgramModel.load(folder / _FILE).score, teacher)


def _cnn_scorer(net: Any, teacher: Model) -> Score:
    from longtail.models.runtimes.torch_scorer import NetworkScorer

    return NetworkScorer(net, teacher.device, "fp32").score


def _load_cnn(folder: Path, teacher: Model) -> Step:
    hardware.require_torch("a job with the step cnn")
    from longtail.labeller.token_cnn import TokenCnn

    return _as_step(_cnn_scorer(TokenCnn.load(folder / _FILE), teacher), teacher)


def _load_small_encoder(folder: Path, teacher: Model) -> Step:
    net = cache(lambda: students.load(teacher.description, folder))  # torch is slow to import
    if (folder / engines.GRAPH).exists():
        step = _as_step(engines.load_quantised(folder), teacher)
    else:
        from longtail.models.runtimes.packed import fastest_in_torch

        step = _as_step(fastest_in_torch(net(), teacher.device, teacher.precision).score, teacher)
    limit = teacher.description.model_settings().max_tokens
    own, teachers = (each and Tokeniser.load(each, limit) for each in (folder, teacher.folder))
    if own and teachers and own.same_as(teachers):  # as for MiniLM and the uncased BERT
        return step
    encode = (own or net()).encode
    return Step(step.score, lambda texts: Encoded.of(encode(texts)))


class CascadeEngine(engines.Engine):
    steps: ClassVar[dict[str, engines.StepLoader]] = {
        NGRAMS: _load_ngrams,
        CNN: _load_cnn,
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

    def further_rows(self, fit_rows: int, pool_rows: int) -> int:
        candidates = CANDIDATES * fit_rows
        if self.settings.fit_sample == "auto":
            candidates = min(candidates, round(_CANDIDATES_BY_ROOT * pool_rows**0.5))
        return max(0, candidates - fit_rows)

    def estimate(self, work: engines.Workload) -> engines.TimeEstimate | None:
        if not registry.settings_type(work.arch).is_network:
            return None
        quick, fitting = 1.0, engines.START_SECONDS + work.checked * work.teacher
        if engines.int8_suits(work):
            quick, fitting = engines.INT8_COSTS[work.precision], engines.int8_fitting_seconds(work)
        candidates = work.fitted + self.further_rows(work.fitted, work.rows)
        first = _cnn_size(work.arch, work.weights) or _NGRAM_COST
        asking = students.ASKED * quick * min(work.teacher, work.teacher_here)
        fitting += candidates * (asking + _TEACHING_COST * first * work.teacher_here)
        strictness = math.log(1 - self.settings.agreement, 0.01)
        scoring = (
            min(1, first + strictness * (_USUALLY_LEFT * quick + engines.NEAR_TIES)) * work.teacher
        )
        return engines.TimeEstimate(fitting, work.rows * (1.1 * work.reading + scoring))

    def download(self, teacher: Description) -> None:
        if checkpoint := self._small_checkpoint(teacher.arch):
            from transformers import AutoModel

            pretrained_model(AutoModel, checkpoint, lambda model: model)

    def fit(self, inputs: FitInputs, folder: Path) -> dict[str, float]:
        from longtail.models.runtimes import onnx_export

        arch = inputs.teacher.description.arch
        in_int8 = inputs.for_cpu and arch == ENCODER
        if in_int8 and not onnx_export.can_run(inputs.net):
            log.info(
                "no step will run in int8: that needs the int8 extra, and a teacher under 2 GB"
            )
            in_int8 = False

        last = Int8Engine(self.settings).fit(inputs, folder) if in_int8 else {}
        if in_int8 and inputs.here:
            inputs = _taught_in_int8(inputs, folder)
        weights = students.weights_of(inputs.net) if arch == ENCODER else 1
        first, cost = (CNN, size) if (size := _cnn_size(arch, weights)) else (NGRAMS, _NGRAM_COST)
        (folder / first).mkdir()
        learn = (_cnn_learner if size else _ngram_learner)(inputs, folder / first / _FILE)
        teaching, costs = students.Teaching(inputs, learn), {first: cost}
        teaching.finish(small := self._small_encoder(inputs, teaching.score))
        if small is not None:
            small.save(folder / SMALL)
            if in_int8:
                engines.save_quantised(small, inputs.texts, folder / SMALL)
            costs[SMALL] = students.weights_of(small) / weights * last.get(INT8, 1)
        return costs | last

    def _small_checkpoint(self, arch: str) -> str | None:
        return self.settings.small_encoder if arch == ENCODER else None

    def _small_encoder(self, inputs: FitInputs, first: Score) -> "Network | None":
        """The untrained encoder, if it should win back its teaching behind the model `first`."""
        teacher = inputs.teacher.description
        if not (checkpoint := self._small_checkpoint(teacher.arch)) or not _can_teach():
            return None
        net = students.create(teacher, checkpoint)
        size = students.weights_of(net) / students.weights_of(inputs.net)
        if _pays(size, inputs, _as_step(first, inputs.teacher)):
            return net
        log.info("%s would not win back the time that it takes to teach", checkpoint)
        return None


def _pays(size: float, inputs: FitInputs, first: Step) -> bool:
    """Whether a small encoder, of this share of the teacher's size, should save time in all."""
    if size >= _SMALL_SETTLES:  # then it cannot, whatever the first model leaves
        return False
    saved = (_SMALL_SETTLES - size) * inputs.passed_on(first)
    return saved > _TEACHING_COST * size * len(inputs.texts)


def _can_teach() -> bool:
    return find_spec("pytorch_lightning") is not None


def _cnn_size(arch: str, weights: int) -> float | None:
    """As a share of that of a teacher with this many weights; None if a CNN is of no use."""
    size = _CNN_WEIGHTS / weights
    return size if arch == ENCODER and size <= _LARGEST_SIZE and _can_teach() else None


def _ngram_learner(inputs: FitInputs, path: Path) -> students.Learn:
    def learn(encoded: Encoded, logits: np.ndarray) -> Score:
        (model := students.NgramModel.fit(encoded, logits)).save(path)
        return model.score

    return learn


def _cnn_learner(inputs: FitInputs, path: Path) -> students.Learn:
    from longtail.labeller.token_cnn import TokenCnn

    teacher, head = inputs.teacher, inputs.teacher.description
    net = TokenCnn.under(inputs.net, len(head.classes))

    def learn(encoded: Encoded, logits: np.ndarray) -> Score:
        if not path.exists():  # each later round goes on from the one before
            students.start_at_base_rates(net, logits)
        students.teach(net, students.CNN_COURSE, encoded, logits, head, teacher.device, "fp32")
        net.save(path)
        return _cnn_scorer(net, teacher)

    return learn


def _taught_in_int8(inputs: FitInputs, folder: Path) -> FitInputs:
    """The teacher in eight bits teaches as well: its error is far below that of its pupils."""
    score = engines.load_int8_teacher(folder / INT8, inputs.teacher).score
    return replace(
        inputs, ask=partial(engines.in_parts, "labelling a sample", score, inputs.encoded)
    )
