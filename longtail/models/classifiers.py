"""From the MODEL that a user names to a model folder.

A `transformers` classifier is converted once, into an ordinary folder in the user's cache. So
nothing else needs to know where a model came from.
"""

import os
import re
from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Any, Literal

from filelock import FileLock

from longtail.core import hardware, hub
from longtail.core.console import log
from longtail.core.errors import LongtailError, not_allowed
from longtail.core.files import atomic_folder, fingerprint, read_json, write_text
from longtail.core.labels import NO_LABEL, by_gravity, is_harmless, label_key, names_harm
from longtail.core.paths import cache_folder, project_path
from longtail.models.folder import CARD, DESCRIPTION, SCORING_FILES, Description
from longtail.models.heads import FORMAT_VERSION
from longtail.models.registry import EncoderSettings
from longtail.text.language import ENGLISH, as_languages, language_of_tag

_CONFIG = "config.json"
_HUB_NAME = re.compile(r"(?!models/|data/)\w[\w.-]*/\w[\w.-]*(@\S+)?")
_MOST_TOKENS = 512
_CARD = (
    "# {0}\n\nThis is the `transformers` classifier {0} as a longtail model folder. Its weights "
    "and its terms are its owner's. It reads raw text, and longtail has not calibrated it.\n"
)
# A model needs these to be complete. Training it further takes them from params.yaml instead.
_TRAINING = {"epochs": 1, "student_epochs": 1, "batch_size": 32, "learning_rate": 3e-5}
_TRAINING |= {"weight_decay": 0.01, "warmup": 0.1}

# The names of the hateful labels. With "any", those that look so, or failing that all of them.
HateClasses = Sequence[str] | Literal["any"] | None


def on_the_hub(name: str | PathLike[str]) -> bool:
    """Whether it is `owner/name`, and neither that folder nor its parent is here."""
    path = Path(name)
    return bool(_HUB_NAME.fullmatch(path.as_posix())) and not Path(path.parts[0]).exists()


def project_model(name: str, hate_classes: HateClasses = None) -> Path:
    """`model_folder` for a name in params.yaml."""
    here = not on_the_hub(name) or project_path(Path(name).parts[0]).exists()
    return model_folder(project_path(name) if here else name, hate_classes)


def model_folder(name: str | PathLike[str], hate_classes: HateClasses = None) -> Path:
    """Any path that holds no classifier comes back as it is, for its reader to open or refuse."""
    files = Path(name)
    if on_the_hub(name):
        source, files = hub.download(files.as_posix(), [DESCRIPTION, _CONFIG, CARD])
        if (files / DESCRIPTION).exists():
            files = hub.download(source)[1]
        elif not (files / _CONFIG).exists():
            raise LongtailError(f"{name} holds no transformers or longtail model; name another")
    # Not `Path.exists`, which raises in a folder that may not be read.
    ours, has_config = map(os.path.exists, (files / DESCRIPTION, files / _CONFIG))
    if ours or not has_config:
        if ours and hate_classes and hate_classes != "any":
            raise LongtailError(f"{name} says itself what is hateful; leave out --hate-class")
        return files
    if on_the_hub(name):
        return _converted(source, source, source, files, hate_classes)
    files = files.resolve()
    read = sorted(file for name in (*SCORING_FILES, "*.bin*", CARD) for file in files.glob(name))
    stamps = [(str(file), file.stat().st_size, file.stat().st_ctime_ns) for file in read]
    return _converted(str(files), files.name, stamps, files, hate_classes)


def _converted(
    source: str, title: str, version: object, files: Path, hate_classes: HateClasses
) -> Path:
    """`version` changes with the weights, and `files` has at least the config."""
    labels, multi_label = _labels(files, title)
    hateful = _hateful(labels, hate_classes, multi_label, title)
    language = _language(files / CARD)
    # The languages are part of the key, so that an English copy cannot stand for this model.
    stated = [] if language == ENGLISH else [language]
    folder = cache_folder() / "classifiers" / fingerprint(version, hateful, FORMAT_VERSION, *stated)
    target = folder / Path(title.partition("@")[0]).name
    if (target / DESCRIPTION).exists():
        return target
    hardware.require_torch(f"opening {title} for the first time")
    from transformers import AutoConfig, AutoTokenizer

    from longtail.models.nets.bert import Net

    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder / ".lock"):
        if (target / DESCRIPTION).exists():
            return target
        log.info("preparing %s, which is needed only once", title)
        most = hub.from_pretrained(AutoTokenizer, source).model_max_length
        places = getattr(hub.from_pretrained(AutoConfig, source), "max_position_embeddings", 0)
        if 0 < places < most:
            most = places if places == _MOST_TOKENS else places - 2  # RoBERTa's begin at two
        shape = {"profile": "raw", "max_tokens": min(most, _MOST_TOKENS), "frozen_layers": None}
        settings = EncoderSettings.model_validate({"checkpoint": title, **shape, **_TRAINING})
        net = Net.trained(settings, source)
        net.note_head(multi_label)
        stored = settings.model_dump(mode="json")
        description = Description.uncalibrated("bert", stored, labels, hateful, multi_label)
        description.language = language
        with atomic_folder(target) as new:
            net.save(new)
            write_text(new / CARD, _CARD.format(title))
            description.save(new)
    return target


def _labels(files: Path, title: str) -> tuple[list[str], bool]:
    """The labels in the logits' order, and whether `transformers` would read them by a sigmoid."""
    try:
        config: dict[str, Any] = read_json(files / _CONFIG)
        named = config.get("id2label") or {str(n): f"LABEL_{n}" for n in range(2)}
        labels = [str(named[str(number)]) for number in range(len(named))]
    except (ValueError, KeyError, AttributeError):
        raise LongtailError(f"the {_CONFIG} of {title} is damaged; copy it again") from None
    kinds = config.get("architectures") or ["ForSequenceClassification"]
    if not any(kind.endswith("ForSequenceClassification") for kind in kinds):
        raise LongtailError(
            f"{title} is a {kinds[0]}, and no classifier of texts; name one, or train it as "
            "model.bert.checkpoint"
        )
    if (problem := config.get("problem_type")) == "regression":
        raise LongtailError(f"{title} gives numbers, and no probabilities; name a classifier")
    multi_label = problem == "multi_label_classification" or len(labels) == 1
    names = [*labels, NO_LABEL] if multi_label else labels
    if len(set(map(label_key, names))) < len(names):
        raise LongtailError(f"the labels of {title} cannot be told apart; rename them in id2label")
    return labels, multi_label


def _hateful(labels: list[str], chosen: HateClasses, multi_label: bool, title: str) -> list[str]:
    hateful = list(filter(names_harm, labels))
    if chosen and chosen != "any":
        own = {label_key(label): label for label in labels}
        for name in chosen:
            if label_key(name) not in own:
                raise not_allowed("--hate-class", name, labels)
        return list(dict.fromkeys(own[label_key(name)] for name in chosen))
    if not (hateful and all(names_harm(label) or is_harmless(label) for label in labels)):
        if chosen:
            return hateful or labels
        raise LongtailError(
            f"cannot tell from their names which labels of {title} are hateful "
            f"({', '.join(map(repr, labels))}); give each with --hate-class, or as hate_classes "
            "to longtail.load. For --against or params.yaml, save that model and name the copy"
        )
    return by_gravity(hateful) if multi_label else hateful


def _language(card: Path) -> str | list[str]:
    """Those that its card states. A model of none is taken as English."""
    from huggingface_hub import metadata_load

    try:
        stated = (metadata_load(card) or {}).get("language")
    except Exception:  # there is no card, or its owner wrote no valid YAML
        return ENGLISH
    entries = stated if isinstance(stated, list) else [stated]
    # YAML reads Norwegian's code as false, and cards also list words such as "multilingual".
    tags = ("no" if tag is False else str(tag) for tag in entries)
    codes = [code for code in map(language_of_tag, tags) if re.fullmatch("[a-z]{2,3}", code)]
    return as_languages(codes or ENGLISH)
