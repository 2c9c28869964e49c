"""Telling a job's own records from a user's files that happen to have their names."""

import json

from longtail import shards
from longtail.labelling.storage import fitted_engine
from longtail.labelling.storage.folder import ShardFolder
from longtail.labelling.storage.labelled_shards import model_begun_with
from longtail.labelling.storage.teacher_fingerprint import ALIAS
from longtail.runtime.errors import LongtailError

# Keys that every release has written.
_KEYS = {
    shards.MANIFEST: {"format_version", "rows", "shards"},
    fitted_engine.RECORD: {"purpose", "models"},
    ALIAS: {"scoring", "whole_folder"},
}


def check_reserved_names(folder: ShardFolder) -> None:
    """Stop, before any work, at a user's file that the job would replace or remove."""
    for name in folder.names("_*"):
        if name in (*_KEYS, fitted_engine.MODELS) and not _is_own(folder, name):
            raise LongtailError(
                f"{folder}/{name} was not written by longtail, which needs that name; move the "
                "file, or choose another folder"
            )


def _is_own(folder: ShardFolder, name: str) -> bool:
    if name in _KEYS:
        try:
            content = json.loads(folder.read(name) or b"")
        except ValueError:
            pass  # beside a job's other files, it is the job's own and is damaged
        else:
            return isinstance(content, dict) and content.keys() >= _KEYS[name]
    return bool(fitted_engine.read_record(folder) or model_begun_with(folder))
