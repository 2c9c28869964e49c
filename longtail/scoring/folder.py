"""The layout of a model folder. docs/formats.md describes it."""

from importlib import import_module
from pathlib import Path
from typing import Any, Self

import numpy as np
from pydantic import BaseModel, PositiveFloat, ValidationError

from longtail import architectures
from longtail.compatibility.added_settings import with_earlier_values
from longtail.runtime.errors import LongtailError
from longtail.runtime.fingerprints import fingerprint, sha256
from longtail.runtime.outputs import read_json, write_json
from longtail.scoring.scorer import Scorer

FORMAT_VERSION = 2
DESCRIPTION = "longtail.json"
TRAINING_RECORD = "training.json"
CARD = "README.md"
# What scoring reads besides the description. A tokenizer's files have many names, but these stems.
_SCORING_FILES = (
    *("*.safetensors", "*.safetensors.index.json", "config.json", "words.json", "ngrams.json"),
    *("word_statistics.json.gz", "tokenizer*", "*vocab*", "merges.txt", "*.model", "*.codes"),
    *("added_tokens.json", "special_tokens_map.json", "dict.txt", "*.spm", "*.tokenizer"),
    *("emoji.json", "normalizer.json", "byte_maps.json", "word_shape.json"),
    "word_pronunciation.json",
)


class Calibration(BaseModel):
    scale: PositiveFloat
    offsets: list[float]

    def apply(self, probabilities: np.ndarray) -> np.ndarray:
        logits = self.scale * np.log(probabilities.clip(1e-30)) + np.array(self.offsets)
        return np.exp(logits - np.logaddexp.reduce(logits, axis=1, keepdims=True))


class Description(BaseModel):
    format_version: int = FORMAT_VERSION
    arch: str
    settings: dict[str, Any]
    classes: list[str]
    hate_classes: list[str]
    thresholds: list[PositiveFloat]  # the label is the class furthest above its own, as a ratio
    calibration: Calibration | None = None  # format 1 has none
    language: str = "en"  # an ISO 639 code

    @classmethod
    def uncalibrated(
        cls, arch: str, settings: dict[str, Any], classes: list[str], hate_classes: list[str]
    ) -> Self:
        """A model that gives its weights' own probabilities, and the likeliest class."""
        return cls(
            arch=arch,
            settings=settings,
            classes=classes,
            hate_classes=hate_classes,
            thresholds=[1.0] * len(classes),
        )

    def model_settings(self) -> Any:
        """The stored settings, with the earlier value of each that was added since."""
        kind = architectures.settings_type(self.arch)
        if unknown := sorted(self.settings.keys() - kind.model_fields.keys()):
            raise LongtailError(
                f"this {self.arch} model has the setting {unknown[0]}, which this longtail does "
                "not know; upgrade longtail"
            )
        return kind.model_validate(with_earlier_values(f"model.{self.arch}", self.settings))

    def load_scorer(self, folder: Path, device: str, precision: str) -> Scorer:
        module = import_module(self.model_settings().scoring_module)
        return module.load_scorer(self, folder, device, precision)

    def calibrate(self, probabilities: np.ndarray) -> np.ndarray:
        return self.calibration.apply(probabilities) if self.calibration else probabilities

    def decide(self, probabilities: np.ndarray) -> np.ndarray:
        """Each row's index in `classes`."""
        return (probabilities / np.array(self.thresholds)).argmax(axis=1)

    def save(self, folder: Path) -> None:
        write_json(folder / DESCRIPTION, self.model_dump())


def trained_roles(models: Path) -> dict[str, Path]:
    """The model folders of a run, by role. A run without a pool has no student."""
    roles = ("baseline", "teacher", "student")
    return {role: models / role for role in roles if (models / role / DESCRIPTION).is_file()}


def read_description(folder: Path) -> Description:
    if not (folder / DESCRIPTION).is_file():
        raise LongtailError(
            f"{folder} is not a model folder: it has no {DESCRIPTION}; "
            "give one that the pipeline wrote, such as models/teacher"
        )
    try:
        content = read_json(folder / DESCRIPTION)
        if content["format_version"] > FORMAT_VERSION:
            raise LongtailError(
                f"{folder} has model format {content['format_version']}, and this longtail reads "
                f"up to {FORMAT_VERSION}; upgrade longtail"
            )
        return Description.model_validate(content)
    except (ValueError, ValidationError, KeyError, TypeError):
        raise LongtailError(f"{folder / DESCRIPTION} is damaged; copy the model again") from None


def scoring_fingerprint(folder: Path) -> str:
    """A digest of all that decides the model's answers. Its card and other notes do not count."""
    files = sorted({file for pattern in _SCORING_FILES for file in folder.glob(pattern)})
    # Only the stored fields, so that a field added by a later release changes no fingerprint.
    notes = {"format_version", "language"}
    stored = read_description(folder).model_dump(exclude=notes, exclude_unset=True)
    return fingerprint(
        stored,
        [(file.name, sha256(file)) for file in files if file.is_file() and file.name[0] != "."],
    )
