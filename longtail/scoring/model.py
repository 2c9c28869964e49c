"""A saved model that scores raw text."""

from collections.abc import Iterable, Sequence
from importlib import import_module
from os import PathLike
from pathlib import Path
from typing import Any, Protocol, Self

import numpy as np
from safetensors import SafetensorError

from longtail import architectures, hardware
from longtail.runtime.errors import LongtailError, first_line
from longtail.scoring.folder import Description, read_description
from longtail.text.normalising.profiles import Normaliser, load_normaliser

# Tweets tokenised and sorted at once: enough for batches of equal length, few enough for memory.
CHUNK = 8192


class Scorer(Protocol):
    @property
    def device(self) -> str: ...

    @property
    def precision(self) -> str: ...

    def probabilities(self, normalised: Sequence[str]) -> np.ndarray: ...


class Model:
    def __init__(self, description: Description, normalise: Normaliser, scorer: Scorer) -> None:
        self.description = description
        self.classes_ = np.array(description.classes, dtype=object)
        self.device = scorer.device
        self.precision = scorer.precision
        self.normalise = normalise
        self.scorer = scorer
        settings = architectures.settings_type(description.arch).model_validate(
            description.settings
        )
        self._model_input = settings.model_input

    @classmethod
    def load(cls, folder: str | PathLike[str], *, device: str, precision: str) -> Self:
        folder = Path(folder)
        hardware.check_names(device, precision)
        description = read_description(folder)
        settings_type = architectures.settings_type(description.arch)
        try:
            settings = settings_type.model_validate(description.settings)
            scorer = _load_scorer(folder, description, settings, device, precision)
            return cls(description, load_normaliser(settings.profile, folder), scorer)
        except (OSError, EOFError, ValueError, KeyError, SafetensorError) as error:
            raise LongtailError(
                f"{folder} is damaged ({first_line(error)}); copy the model again"
            ) from None

    def inputs(self, texts: Iterable[str]) -> tuple[list[str], list[int]]:
        """What the model reads of the texts, each once, and every text's index among those."""
        if isinstance(texts, str | bytes):
            raise TypeError("expected a list of texts; put a single one in a list")
        distinct: dict[str, int] = {}
        rows = []
        for number, text in enumerate(texts):
            if not isinstance(text, str):
                raise TypeError(f"text {number} is {text!r}, not a string; use '' for no text")
            read = self._model_input(text, self.normalise(text))
            rows.append(distinct.setdefault(read, len(distinct)))
        return list(distinct), rows

    def predict_proba(self, texts: Iterable[str]) -> np.ndarray:
        """Probabilities (texts, classes), with columns in the order of `classes_`."""
        pending, rows = self.inputs(texts)
        result = np.empty((len(pending), len(self.classes_)))
        for start in range(0, len(pending), CHUNK):
            result[start : start + CHUNK] = self.scorer.probabilities(
                pending[start : start + CHUNK]
            )
        return self.description.calibrate(result)[rows]

    def predict(self, texts: Iterable[str]) -> np.ndarray:
        """A class name for each text."""
        return self.classes_[self.decide(self.predict_proba(texts))]

    def decide(self, probabilities: np.ndarray) -> np.ndarray:
        """Each row's index in `classes_`, by the model's thresholds."""
        return self.description.decide(probabilities)


def _load_scorer(
    folder: Path, description: Description, settings: Any, device: str, precision: str
) -> Scorer:
    if description.arch in architectures.ESTIMATORS:
        if device.startswith("cuda"):
            hardware.choose(device, precision)  # it runs on the CPU, but a missing GPU is an error
        return import_module(architectures.module_name(description.arch)).Scorer.load(
            settings, folder
        )
    from longtail.scoring.network import NetworkScorer

    net = architectures.network_type(description.arch).load(settings, description.classes, folder)
    return NetworkScorer(net, device, precision)
