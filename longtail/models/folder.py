"""The model folder: its description, its checksums, and copying it.

docs/models.md describes the files.
"""

import os
import re
from collections.abc import Mapping
from importlib import import_module
from pathlib import Path
from typing import Any

from pydantic import Field, ValidationError

from longtail.core.errors import LongtailError, first_line
from longtail.core.files import (
    atomic_copy,
    fingerprint,
    read_json,
    sha256,
    write_json,
    write_text,
)
from longtail.core.labels import names_harm, names_hate, names_offence
from longtail.models import registry
from longtail.models.heads import FORMAT_VERSION, Head, Sigmoid, Softmax
from longtail.models.registry import Scorer
from longtail.text.language import ENGLISH, Languages, language_list

DESCRIPTION = "longtail.json"
TRAINING_RECORD = "training.json"
CARD = "README.md"
# OLID's levels B and C sort offensive posts by their target, and say nothing of other posts.
_TARGETS_OF_OFFENCE = {"TIN", "UNT", "IND", "GRP", "OTH"}
# Perspective's attributes, and what Jigsaw's data sets call them.
_ATTRIBUTE_NAMES = {
    "TOXICITY": ["toxic"],
    "SEVERE_TOXICITY": ["severe_toxic"],
    "IDENTITY_ATTACK": ["identity_hate"],
    "INSULT": [],
    "PROFANITY": ["obscene"],
    "THREAT": [],
    "SEXUALLY_EXPLICIT": ["sexual_explicit"],
    "FLIRTATION": [],
}
_NOTE = (
    "> This copy flags posts {}. That was set after training. The rest of this card describes the "
    "model as it was before, and `longtail.json` has the new thresholds."
)
# What scoring reads besides the description. A tokenizer's files have many names, but these stems.
SCORING_FILES = (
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
    "train.teacher": None,
    "train.long_posts": "truncate",
    "train.source_offsets": True,
    "train.dressing": 0.0,
    "train.denials": False,
    "train.dropout": None,
    "train.head_learning_rate": None,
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


class Description(Head):
    """The content of longtail.json: a head, and what is needed to get its logits."""

    checksums: dict[str, str] = Field(default_factory=dict)  # by file name; 0.1.0 wrote none
    arch: str
    settings: dict[str, Any]
    language: Languages = ENGLISH  # an ISO 639 code, or a list of several

    @property
    def languages(self) -> list[str]:
        return language_list(self.language)

    @staticmethod
    def of(**fields: Any) -> "Description":
        kind = _SigmoidModel if fields.get("head") == "sigmoid" else _SoftmaxModel
        return kind.model_validate(fields)

    @staticmethod
    def uncalibrated(
        arch: str,
        settings: dict[str, Any],
        classes: list[str],
        hate_classes: list[str],
        multi_label: bool = False,
    ) -> "Description":
        """A model that gives its weights' own probabilities, and has thresholds of 0.5."""
        return Description.of(
            head="sigmoid" if multi_label else "softmax",
            arch=arch,
            settings=settings,
            classes=classes,
            hate_classes=hate_classes,
            thresholds=[0.5 if multi_label else 1.0] * len(classes),
        )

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

    def save(self, folder: Path) -> None:
        """Write the description, with the checksums of the files that are in `folder` by now."""
        write_json(folder / DESCRIPTION, self.model_dump() | {"checksums": file_checksums(folder)})


class _SoftmaxModel(Softmax, Description):
    pass


class _SigmoidModel(Sigmoid, Description):
    pass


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
        description = Description.of(**content)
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
        files = [file for file in sorted(folder.iterdir()) if any(map(file.match, SCORING_FILES))]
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
    description = read_description(folder)
    keys = ["arch", "settings", "classes", "hate_classes", "thresholds", "calibration"]
    if description.multi_label:
        keys.insert(0, "head")
    elif len(description.classes) > 2 and not description.flags_by_ratio:
        keys.insert(0, "format_version")  # it counts only where its rule changes the labels
    fields = description.model_dump(exclude_unset=True)
    stored = {key: fields[key] for key in keys if key in fields}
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
    with atomic_copy(source, target) as folder:
        verify_checksums(folder, stored.checksums)
        if (description.thresholds, description.format_version) != stored_rule:
            description.save(folder)
            _note_thresholds(folder, description)


def thresholds_in_words(model: Head) -> str:
    if not model.multi_label:
        return f"a threshold of {model.hate_threshold:.4g}"
    pairs = zip(model.classes, model.thresholds, strict=True)
    return "the thresholds " + ", ".join(f"{name} {value:.4g}" for name, value in pairs)


def _note_thresholds(folder: Path, model: Description) -> None:
    if (record := folder / TRAINING_RECORD).exists():
        facts = read_json(record) | model.stated_thresholds()
        facts["fingerprint"] = scoring_fingerprint(folder)
        write_json(record, {key: facts[key] for key in facts if key != "validation_flags"})
    if (card := folder / CARD).exists():
        title = r"(?m)^(# .*\n)(\n> This copy flags .*\n)?"
        note = _NOTE.format(f"at {thresholds_in_words(model)}")
        text = card.read_text(encoding="utf-8")
        write_text(card, re.sub(title, lambda found: f"{found[1]}\n{note}\n", text, count=1))


def attribute_classes(model: Description) -> dict[str, list[str]]:
    """The classes or labels that make up each of Perspective's attributes that the model has."""
    if _TARGETS_OF_OFFENCE.issuperset(model.classes):
        return {}
    spelt = {name: re.sub(r"[\W_]+", "_", name).casefold() for name in model.classes}
    members = {
        attribute: {name for name in spelt if spelt[name] in (attribute.lower(), *others)}
        for attribute, others in _ATTRIBUTE_NAMES.items()
    }
    offence = set(filter(names_offence, model.classes))
    hate = set(filter(names_hate, model.classes))
    if model.multi_label:
        # A post can be toxic with no narrow label, so it takes a broad one. One that is not named
        # for toxicity, such as `offensive`, may not have been taught on hate or threats.
        if not members["TOXICITY"] and offence - members["INSULT"]:
            members["TOXICITY"] = set(filter(names_harm, model.classes))
        members["IDENTITY_ATTACK"] = members["IDENTITY_ATTACK"] or hate
    else:
        if hate:  # then any other flagged class is a kind of hate, such as "both" in Zhang's sets
            hate |= set(model.hate_classes).difference(offence, *members.values())
        members["IDENTITY_ATTACK"] |= hate
        members["TOXICITY"] |= hate | offence | set(model.hate_classes)
    return {
        attribute: [name for name in model.classes if name in names]
        for attribute, names in members.items()
        if 0 < len(names) < len(model.label_names)  # the sum of every class is always 1
    }
