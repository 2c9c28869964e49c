"""The model folder: its description and rule for labels, its checksums, and copying it.

docs/models.md describes the files.
"""

import os
import re
import shutil
from collections.abc import Mapping
from importlib import import_module
from pathlib import Path
from typing import Any, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, PositiveFloat, ValidationError

from longtail.core.errors import LongtailError, first_line
from longtail.core.files import (
    atomic_folder,
    fingerprint,
    read_json,
    sha256,
    write_json,
    write_text,
)
from longtail.core.labels import COMBINED_CLASSES, names_hate, names_offence
from longtail.models import registry
from longtail.models.registry import Scorer

FORMAT_VERSION = 3
DESCRIPTION = "longtail.json"
TRAINING_RECORD = "training.json"
CARD = "README.md"
_NEITHER, _OFFENSIVE, _HATE = map(COMBINED_CLASSES.index, ("neither", "offensive", "hate"))
# OLID's levels B and C sort offensive posts by their target, and say nothing of other posts.
_TARGETS_OF_OFFENCE = {"TIN", "UNT", "IND", "GRP", "OTH"}
_NOTE = (
    "> This copy flags posts at a threshold of {:.4g}: whenever their probability of hate is above "
    "that. It was set after training. The rest of this card describes the model at its original "
    "threshold, and `longtail.json` has the new one."
)
# What scoring reads besides the description. A tokenizer's files have many names, but these stems.
_SCORING_FILES = (
    *("*.safetensors", "*.safetensors.index.json", "config.json", "words.json", "ngrams.json"),
    *("word_statistics.json.gz", "tokenizer*", "*vocab*", "merges.txt", "*.model", "*.codes"),
    *("added_tokens.json", "special_tokens_map.json", "dict.txt", "*.spm", "*.tokenizer"),
    *("emoji.json", "normalizer.json", "byte_maps.json", "word_shape.json"),
    "word_pronunciation.json",
)

# The settings that were added after a release, each with the value that keeps the old behaviour.
#
# A model folder or a project that lacks such a setting gets the value here, and not the default in
# params.yaml. Keys are dotted as in `dvc exp run -S`. For example, a `pooling` setting for `bert`
# that defaults to `mean` would need the entry `"model.bert.pooling": "first_token"`.

# tests/test_upgrade.py fails if params.yaml has a key that neither this nor a release has.
EARLIER_VALUES: dict[str, Any] = {
    "data.sources": {},
    "data.language": "en",
    "data.training_only_path": None,
    "data.split_column": None,
    "data.own_split": False,
    "data.cutoff": None,
    "data.join_labels": "any",
    "data.file_per_annotator": False,
    "train.soft_labels": False,
    "train.start_from": None,
    "train.long_posts": "truncate",
    "train.source_offsets": True,
    "train.shared_classes": "whole",
    "train.dressing": 0.0,
    "train.flag_rate": 0.01,
    "train.precision_at_prevalence": 0.5,
    "student.train": True,
    "behaviour.dressing": False,
    "behaviour.dressing_posts": 300,
    "behaviour.everyday": False,
    "behaviour.everyday_tweets": 5000,
}


def with_earlier_values(block: str, stored: Mapping[str, Any]) -> dict[str, Any]:
    """The `stored` settings of a block such as `model.cnn`, and those added since."""
    places = ((*key.rpartition("."), value) for key, value in EARLIER_VALUES.items())
    return {name: value for parent, _, name, value in places if parent == block} | dict(stored)


class Calibration(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)

    scale: PositiveFloat
    offsets: list[float]

    def apply(self, probabilities: np.ndarray) -> np.ndarray:
        logits = self.scale * np.log(probabilities.clip(1e-30)) + np.array(self.offsets)
        return np.exp(logits - np.logaddexp.reduce(logits, axis=1, keepdims=True))


class Description(BaseModel):
    """The content of longtail.json, and the rule that turns probabilities into labels."""

    format_version: int = FORMAT_VERSION
    checksums: dict[str, str] = {}  # by file name; the folders of release 0.1.0 have none
    arch: str
    settings: dict[str, Any]
    classes: list[str]
    hate_classes: list[str]
    thresholds: list[PositiveFloat]  # only their ratios count; see `decide` and `hate_threshold`
    calibration: Calibration | None = None  # format 1 has none
    language: str = "en"  # an ISO 639 code

    @classmethod
    def uncalibrated(
        cls, arch: str, settings: dict[str, Any], classes: list[str], hate_classes: list[str]
    ) -> Self:
        """A model that gives its weights' own probabilities, and has a threshold of 0.5."""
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
        kind = registry.settings_type(self.arch)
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

    @property
    def hateful(self) -> np.ndarray:
        """A boolean for each class."""
        return np.isin(self.classes, self.hate_classes)

    @property
    def is_combined(self) -> bool:
        return (tuple(self.classes), self.hate_classes) == (COMBINED_CLASSES, ["hate"])

    @property
    def flags_by_ratio(self) -> bool:
        """Whether a hateful class must outdo every other class, as in formats 1 and 2.

        With two classes that is the same as a probability of hate above the threshold.
        """
        return self.format_version < 3 and len(self.classes) > 2

    @property
    def hate_threshold(self) -> float:
        hateful, other = self._first_thresholds()
        return hateful / (hateful + other)

    def stated_thresholds(self) -> dict[str, float]:
        """`hate_threshold` and, for a combined model, `offence_threshold`."""
        stated = {"hate_threshold": self.hate_threshold}
        if self.is_combined:
            offensive, neither = self.thresholds[_OFFENSIVE], self.thresholds[_NEITHER]
            stated["offence_threshold"] = offensive / (offensive + neither)
        return stated

    def _first_thresholds(self) -> tuple[float, float]:
        """Those of the first hateful class and of the first other one."""
        thresholds = dict(zip(self.classes, self.thresholds, strict=True))
        hateful = thresholds[self.hate_classes[0]]
        others = (value for name, value in thresholds.items() if name not in self.hate_classes)
        return hateful, next(others, hateful)

    def with_hate_threshold(self, threshold: float) -> Self:
        """The other classes keep their thresholds relative to each other."""
        if not 0 < threshold < 1:
            raise LongtailError(f"threshold: got {threshold}; give a number between 0 and 1")
        relative = self.thresholds / np.where(self.hateful, *self._first_thresholds())
        scaled = relative * np.where(self.hateful, threshold, 1 - threshold)
        changes = {"thresholds": scaled.tolist(), "format_version": FORMAT_VERSION}
        return self.model_copy(update=changes)

    def hate_scores(self, probabilities: np.ndarray) -> np.ndarray:
        """The probability of hate, which is the sum over the hateful classes."""
        return probabilities[:, self.hateful].sum(axis=1)

    def decide(self, probabilities: np.ndarray) -> np.ndarray:
        """Each row's index in `classes`.

        It is a hateful class exactly when the probability of hate is above `hate_threshold`.
        Before format 3, it is the class with the highest ratio of probability to threshold.
        """
        if self.format_version < 3:
            return self._ratios(probabilities).argmax(axis=1)
        flagged = self.hate_scores(probabilities) > self.hate_threshold
        return np.where(flagged, *self.flagged_and_passed(probabilities))

    def flagged_and_passed(self, probabilities: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each row's label if it is flagged, and its label if it is not."""
        ratios = self._ratios(probabilities)
        flagged, passed = np.where(self.hateful, ratios, -1), np.where(self.hateful, -1, ratios)
        return flagged.argmax(axis=1), passed.argmax(axis=1)

    def _ratios(self, probabilities: np.ndarray) -> np.ndarray:
        ratios = probabilities / np.array(self.thresholds)
        if self.is_combined and not self.flags_by_ratio:  # hate counts as offence too
            ratios[:, _OFFENSIVE] += probabilities[:, _HATE] / self.thresholds[_OFFENSIVE]
        return ratios

    def hate_margins(self, probabilities: np.ndarray) -> np.ndarray:
        """How far each row is above the threshold for hate, in log odds."""
        if self.flags_by_ratio:
            logits = np.log(self._ratios(probabilities.clip(1e-30)))
            others = logits[:, ~self.hateful].max(axis=1, initial=-100)
            return logits[:, self.hateful].max(axis=1) - others
        hate, others = self.hate_scores(probabilities), probabilities[:, ~self.hateful].sum(axis=1)
        hateful, other = self._first_thresholds()
        return np.log(hate.clip(1e-30) / hateful) - np.log(others.clip(1e-30) / other)

    def label_logits(self, probabilities: np.ndarray) -> np.ndarray:
        """(rows, classes). The highest is the label, and its lead is the margin in log odds."""
        logits = np.log(self._ratios(probabilities.clip(1e-30)))
        if self.flags_by_ratio or len(self.classes) == 2:
            return logits
        # To be the label, a class must be on the right side of the threshold, and lead that side.
        sides = np.outer(self.hate_margins(probabilities), np.where(self.hateful, 1, -1))
        rivals = np.equal.outer(self.hateful, self.hateful) & ~np.eye(len(self.classes), dtype=bool)
        best_rivals = np.column_stack([logits[:, r].max(axis=1, initial=-np.inf) for r in rivals])
        return np.minimum(sides, logits - best_rivals) / 2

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
        raise _unreadable_error(folder, error) from None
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


def file_checksums(folder: Path) -> dict[str, str]:
    """The SHA-256 of each file that scoring reads, in the order of their names."""
    try:
        # Not `glob`, which finds nothing in a folder that it may not list.
        files = [file for file in sorted(folder.iterdir()) if any(map(file.match, _SCORING_FILES))]
        return {file.name: sha256(file) for file in files if file.is_file() and file.name[0] != "."}
    except OSError as error:
        raise _unreadable_error(folder, error) from None


def verify_checksums(folder: Path, stored: Mapping[str, str]) -> None:
    """Refuse a folder whose files are unreadable, or are not the ones that were saved.

    Even with none `stored`, every file is read, since safetensors calls an unreadable file missing.
    """
    present = file_checksums(folder)
    for name, checksum in stored.items():
        if name not in present:
            raise LongtailError(f"{folder / name} is missing; copy the model again")
        if present[name] != checksum:
            raise LongtailError(
                f"{folder / name} is damaged: its checksum has changed; copy the model again, or "
                "if you edited the file, remove it from the checksums in longtail.json"
            )


def _unreadable_error(folder: Path, error: OSError) -> LongtailError:
    remedy = "copy the model again"
    if isinstance(error, PermissionError):
        remedy = f"have its owner let this user read it, as with `chmod -R a+rX {folder}`"
    return LongtailError(f"{error.filename or folder} is unreadable ({error.strerror}); {remedy}")


def scoring_fingerprint(folder: Path) -> str:
    """A digest of all that decides the model's answers. Its card and other notes do not count."""
    # Only the stored fields, so that a field added by a later release changes no fingerprint.
    description, notes = read_description(folder), {"language", "checksums"}
    if description.flags_by_ratio or len(description.classes) == 2:
        notes.add("format_version")  # it counts only where its rule changes the labels
    stored = description.model_dump(exclude=notes, exclude_unset=True)
    return fingerprint(stored, list(file_checksums(folder).items()))


def check_free(target: Path) -> None:
    if target.exists() and not (target.is_dir() and not any(target.iterdir())):
        raise LongtailError(f"{target} exists already; remove it, or choose another folder")


def copy_model(source: Path, description: Description, target: Path) -> None:
    """`description` is that of the model that was loaded from `source`."""
    check_free(target)
    if Path(os.path.realpath(target)).is_relative_to(source.resolve()):
        raise LongtailError(f"{target} lies within the model {source}; choose another folder")
    stored = read_description(source)
    if stored.checksums != description.checksums:
        raise LongtailError(f"{source} has changed since the model was loaded; load it again")
    stored_rule = stored.thresholds, stored.format_version
    with atomic_folder(target) as folder:
        shutil.copytree(source, folder, copy_function=shutil.copyfile, dirs_exist_ok=True)
        verify_checksums(folder, stored.checksums)
        if (description.thresholds, description.format_version) != stored_rule:
            description.save(folder)
            _note_threshold(folder, description.hate_threshold)


def _note_threshold(folder: Path, threshold: float) -> None:
    if (record := folder / TRAINING_RECORD).exists():
        facts = read_json(record) | {"hate_threshold": threshold}
        facts["fingerprint"] = scoring_fingerprint(folder)
        write_json(record, {key: facts[key] for key in facts if key != "validation_flags"})
    if (card := folder / CARD).exists():
        title = r"(?m)^(# .*\n)(\n> This copy flags .*\n)?"
        noted = rf"\1\n{_NOTE.format(threshold)}\n"
        write_text(card, re.sub(title, noted, card.read_text(encoding="utf-8"), count=1))


def attribute_classes(model: Description) -> dict[str, list[str]]:
    """The classes that make up each attribute that the model can score."""
    if _TARGETS_OF_OFFENCE.issuperset(model.classes):
        return {}
    offence = set(filter(names_offence, model.classes))
    hate = set(filter(names_hate, model.classes))
    if hate:  # then any other flagged class is a kind of hate, such as "both" in Zhang's sets
        hate |= set(model.hate_classes) - offence
    members = {"TOXICITY": hate | offence | set(model.hate_classes), "IDENTITY_ATTACK": hate}
    return {
        attribute: [name for name in model.classes if name in names]
        for attribute, names in members.items()
        if 0 < len(names) < len(model.classes)  # the sum of every class is always 1
    }
