"""The fingerprint by which a folder of shards knows its teacher.

A new job uses a digest of what scoring reads. A job that release 0.1.0 began has a digest of the
whole model folder in its shards and its fitted engine, and goes on under that one. It cannot be
computed again once the model's card is edited, so a file in the folder pairs the two digests.
"""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from pydantic import BaseModel, ValidationError

from longtail.labelling.storage import fitted_engine
from longtail.labelling.storage.folder import ShardFolder
from longtail.labelling.storage.labelled_shards import model_begun_with
from longtail.runtime.fingerprints import files_fingerprint
from longtail.scoring.folder import scoring_fingerprint

ALIAS = "_model.json"


class _Alias(BaseModel):
    scoring: str
    whole_folder: str


def teacher_fingerprint(
    folder: ShardFolder, model: Path, engine_purpose: Callable[[str], str] | None
) -> str:
    """The fingerprint of `model` that the job in `folder` was begun with, or else a new job's.

    A fitted engine with no shards yet names its teacher only within its `purpose`.
    `engine_purpose` gives this job's for a teacher's fingerprint, and is None if it fits nothing.
    """
    scoring = scoring_fingerprint(model)
    if (in_shards := model_begun_with(folder)) is not None:
        return _matching(folder, model, scoring, lambda teacher: teacher == in_shards)
    if engine_purpose and (record := fitted_engine.read_record(folder)):
        return _matching(folder, model, scoring, lambda t: engine_purpose(t) == record.purpose)
    return scoring


def discard_unused_alias(folder: ShardFolder, teacher: str) -> None:
    """Remove the pair that an overwritten job left."""
    if (alias := _read_alias(folder)) is None or alias.whole_folder != teacher:
        folder.remove(ALIAS)


def _matching(
    folder: ShardFolder, model: Path, scoring: str, begun_with: Callable[[str], bool]
) -> str:
    if begun_with(scoring):
        return scoring
    alias = _read_alias(folder)
    if alias and alias.scoring == scoring and begun_with(alias.whole_folder):
        return alias.whole_folder
    if begun_with(whole_folder := files_fingerprint(model)):
        alias = _Alias(scoring=scoring, whole_folder=whole_folder)
        folder.write(ALIAS, alias.model_dump_json(indent=2).encode())
        return whole_folder
    return scoring


def _read_alias(folder: ShardFolder) -> _Alias | None:
    with suppress(ValidationError):
        return _Alias.model_validate_json(folder.read(ALIAS) or b"")
    return None
