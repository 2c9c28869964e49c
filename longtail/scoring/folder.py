"""The layout of a model folder. docs/formats.md describes it."""

from importlib import import_module
from pathlib import Path
from typing import Any, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, PositiveFloat, ValidationError

from longtail import architectures
from longtail.compatibility.added_settings import with_earlier_values
from longtail.runtime.errors import LongtailError, first_line
from longtail.runtime.fingerprints import fingerprint
from longtail.runtime.outputs import read_json, write_json
from longtail.scoring.checksums import file_checksums, unreadable_error
from longtail.scoring.scorer import Scorer

FORMAT_VERSION = 2
DESCRIPTION = "longtail.json"
TRAINING_RECORD = "training.json"
CARD = "README.md"


class Calibration(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)

    scale: PositiveFloat
    offsets: list[float]

    def apply(self, probabilities: np.ndarray) -> np.ndarray:
        logits = self.scale * np.log(probabilities.clip(1e-30)) + np.array(self.offsets)
        return np.exp(logits - np.logaddexp.reduce(logits, axis=1, keepdims=True))


class Description(BaseModel):
    format_version: int = FORMAT_VERSION
    checksums: dict[str, str] = {}  # by file name; the folders of release 0.1.0 have none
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

    def check_classes(self) -> None:
        """Raise `ValueError` unless every list agrees with `classes`."""
        count = len(self.classes)
        if count < 2 or len(set(self.classes)) < count:
            raise ValueError("classes must be two or more different names")
        offsets = {"offsets": self.calibration.offsets} if self.calibration else {}
        for name, values in {"thresholds": self.thresholds, **offsets}.items():
            if len(values) != count:
                raise ValueError(
                    f"it has {count} classes, but the length of {name} is {len(values)}"
                )
        if not self.hate_classes or not set(self.hate_classes) <= set(self.classes):
            raise ValueError("hate_classes must be one or more of the classes")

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

    @property
    def hate_threshold(self) -> float:
        """A post is flagged when its `hate_scores` entry is above this."""
        hateful, other = self._first_thresholds()
        return hateful / (hateful + other)

    def _first_thresholds(self) -> tuple[float, float]:
        """Those of the first hateful class and of the first other one."""
        thresholds = dict(zip(self.classes, self.thresholds, strict=True))
        hateful = thresholds[self.hate_classes[0]]
        others = (value for name, value in thresholds.items() if name not in self.hate_classes)
        return hateful, next(others, hateful)

    def hate_margins(self, probabilities: np.ndarray) -> np.ndarray:
        """The log odds of the likeliest hateful class over the likeliest other, by threshold.

        A post is flagged if its margin is above zero.
        """
        logits = np.log(probabilities.clip(1e-30) / self.thresholds)
        hateful = np.isin(self.classes, self.hate_classes)
        return logits[:, hateful].max(axis=1) - logits[:, ~hateful].max(axis=1, initial=-100)

    def hate_scores(self, probabilities: np.ndarray) -> np.ndarray:
        """With two classes, the probability of hate. With more, the share that is thresholded."""
        hateful, other = self._first_thresholds()
        return 1 / (1 + np.exp(-self.hate_margins(probabilities)) * other / hateful)

    def with_hate_threshold(self, threshold: float) -> Self:
        """The other classes keep their thresholds relative to each other."""
        if not 0 < threshold < 1:
            raise LongtailError(f"threshold: got {threshold}; give a number between 0 and 1")
        hateful, other = self._first_thresholds()
        factor = threshold / (1 - threshold) * other / hateful
        scaled = np.where(np.isin(self.classes, self.hate_classes), factor, 1) * self.thresholds
        return self.model_copy(update={"thresholds": (scaled / scaled.sum()).tolist()})

    def save(self, folder: Path) -> None:
        """Write the description, with the checksums of the files that are in `folder` by now."""
        write_json(folder / DESCRIPTION, self.model_dump() | {"checksums": file_checksums(folder)})


def trained_roles(models: Path) -> dict[str, Path]:
    """The model folders of a run, by role. A run without a pool has no student."""
    roles = ("baseline", "teacher", "student")
    return {role: models / role for role in roles if (models / role / DESCRIPTION).is_file()}


def read_description(folder: Path) -> Description:
    try:
        content = read_json(folder / DESCRIPTION)
        if content["format_version"] > FORMAT_VERSION:
            raise LongtailError(
                f"{folder} has model format {content['format_version']}, and this longtail reads "
                f"up to {FORMAT_VERSION}; upgrade longtail"
            )
        description = Description.model_validate(content)
        description.check_classes()
        return description
    except (FileNotFoundError, NotADirectoryError, IsADirectoryError):
        raise LongtailError(
            f"{folder} is not a model folder: it has no {DESCRIPTION}; "
            "give one that the pipeline wrote, such as models/teacher"
        ) from None
    except OSError as error:
        raise unreadable_error(folder, error) from None
    except ValidationError as error:
        problem = error.errors()[0]
        cause = ": ".join(filter(None, [".".join(map(str, problem["loc"])), problem["msg"]]))
    except (KeyError, TypeError):
        cause = "it has no number for format_version"
    except ValueError as error:
        cause = first_line(error)
    raise damaged_description_error(folder, cause)


def damaged_description_error(folder: Path, cause: str) -> LongtailError:
    return LongtailError(
        f"{folder / DESCRIPTION} is damaged ({cause}); correct it, or copy the model again"
    )


def scoring_fingerprint(folder: Path) -> str:
    """A digest of all that decides the model's answers. Its card and other notes do not count."""
    # Only the stored fields, so that a field added by a later release changes no fingerprint.
    notes = {"format_version", "language", "checksums"}
    stored = read_description(folder).model_dump(exclude=notes, exclude_unset=True)
    return fingerprint(stored, list(file_checksums(folder).items()))
