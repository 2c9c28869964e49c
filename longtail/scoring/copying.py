"""Saving a loaded model as a folder of its own, perhaps with a new threshold."""

import os
import re
import shutil
from pathlib import Path

from longtail.runtime.errors import LongtailError
from longtail.runtime.outputs import atomic_folder, read_json, write_json, write_text
from longtail.scoring.checksums import verify_checksums
from longtail.scoring.folder import (
    CARD,
    TRAINING_RECORD,
    Description,
    read_description,
    scoring_fingerprint,
)

_NOTE = (
    "> This copy flags posts at a threshold of {:.4g}: whenever their probability of hate is above "
    "that. It was set after training. The rest of this card describes the model at its original "
    "threshold, and `longtail.json` has the new one."
)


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
