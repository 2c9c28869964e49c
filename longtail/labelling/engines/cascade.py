"""The engine `cascade`: an n-gram model, a small encoder and the teacher in int8, in that order.

The first two learn the teacher's calibrated scores, so their own need no calibration.
"""

from pathlib import Path
from typing import ClassVar

from longtail import architectures
from longtail.labelling.engines import int8
from longtail.labelling.engines.base import Engine, FitInputs, Step, StepLoader
from longtail.labelling.engines.exact import fastest_exact
from longtail.labelling.engines.int8 import ENCODER_ARCH, INT8_COST, Int8Engine
from longtail.runtime.console import log
from longtail.runtime.errors import LongtailError
from longtail.scoring.folder import Description
from longtail.scoring.model import Model

NGRAMS, SMALL = "ngrams", "small_encoder"
_NGRAM_WEIGHTS = "model.safetensors"
_NGRAM_COST = 0.004
_LARGEST_SMALL = 1 / 3  # of the teacher's size


def _load_ngrams(folder: Path, teacher: Model) -> Step:
    from longtail.labelling.engines.parts.ngram_model import NgramModel

    model = NgramModel.load(folder / _NGRAM_WEIGHTS)
    return lambda _, encoded: model.score(encoded)


def _load_small_encoder(folder: Path, teacher: Model) -> Step:
    from longtail.labelling.engines.parts import small_encoder
    from longtail.nets.parts.encoded import Encoded
    from longtail.scoring.network import NetworkScorer

    net = small_encoder.load(teacher.description, folder)
    if (folder / int8.GRAPH).exists():
        score = int8.load_quantised(folder)
    else:
        scorer = NetworkScorer(net, teacher.device, teacher.precision)
        _, score = fastest_exact(scorer, convert=False)
    return lambda texts, _: score(Encoded.of(net.encode(texts)))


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

    def download(self, teacher: Description) -> None:
        if checkpoint := self._small_checkpoint(teacher):
            from longtail.labelling.engines.parts import small_encoder

            small_encoder.download(checkpoint)

    def fit(self, inputs: FitInputs, folder: Path) -> dict[str, float]:
        from longtail.labelling.engines.parts import onnx_runtime
        from longtail.labelling.engines.parts.ngram_model import NgramModel
        from longtail.nets.parts.encoded import Encoded

        in_int8 = inputs.for_cpu and inputs.teacher.description.arch == ENCODER_ARCH
        if in_int8 and not onnx_runtime.can_run(inputs.net):
            log.info(
                "no step will run in int8: that needs the int8 extra, and a teacher under 2 GB"
            )
            in_int8 = False

        ngrams = NgramModel.fit(Encoded.of(inputs.net.encode(inputs.texts)), inputs.logits)
        (folder / NGRAMS).mkdir()
        ngrams.save(folder / NGRAMS / _NGRAM_WEIGHTS)
        costs = {NGRAMS: _NGRAM_COST} | self._fit_small_encoder(inputs, folder / SMALL, in_int8)
        if in_int8:
            costs |= Int8Engine(self.settings).fit(inputs, folder)
        return costs

    def _small_checkpoint(self, teacher: Description) -> str | None:
        return self.settings.small_encoder if teacher.arch == ENCODER_ARCH else None

    def _fit_small_encoder(
        self, inputs: FitInputs, folder: Path, in_int8: bool
    ) -> dict[str, float]:
        from longtail.labelling.engines.parts import small_encoder

        teacher = inputs.teacher
        if not (checkpoint := self._small_checkpoint(teacher.description)):
            return {}
        net = small_encoder.create(teacher.description, checkpoint)
        if (size := small_encoder.relative_size(net, inputs.net)) > _LARGEST_SMALL:
            log.info("%s is not much smaller than the teacher", checkpoint)
            return {}
        small_encoder.distil(net, inputs.texts, inputs.logits, teacher.device, teacher.precision)
        net.save(folder)
        if in_int8:
            int8.save_quantised(net, inputs.texts, folder)
        return {SMALL: size * (INT8_COST if in_int8 else 1)}
