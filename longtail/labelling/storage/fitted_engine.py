"""Keeping a fitted engine beside its shards, so that a resumed job gives the same rows."""

import hashlib
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

from longtail import shards
from longtail.labelling.storage.archives import unpack
from longtail.labelling.storage.folder import ShardFolder
from longtail.runtime.fingerprints import fingerprint

RECORD, MODELS = "_engine.json", "_engine.zip"
SAMPLE_SCORES = "_sample-*.safetensors"  # the teacher's, kept only until the fit is done
_SAMPLE_NAMES = SAMPLE_SCORES.replace("*", "[0-9a-f]" * 20)


class EngineRecord(BaseModel):
    format_version: int = shards.FORMAT_VERSION
    purpose: str  # a fingerprint of the teacher, the settings and the sample
    models: str  # the SHA-256 of MODELS
    steps: list[str]
    device: str  # the kind that the steps were made for
    agreement: dict[str, Any]
    fit_seconds: float
    engine: str | None = None  # its name, which release 0.1.0 did not record

    @property
    def digest(self) -> str:
        return fingerprint(self.purpose, self.models)


def read_record(folder: ShardFolder) -> EngineRecord | None:
    """The record, or None if it is missing or damaged."""
    try:
        return EngineRecord.model_validate_json(folder.read(RECORD) or b"")
    except ValidationError:
        return None


def restore_models(folder: ShardFolder, record: EngineRecord, target: Path) -> bool:
    """Unpack the models into `target` if they are undamaged, and say whether they were."""
    models = folder.read(MODELS) or b""
    if hashlib.sha256(models).hexdigest() != record.models:
        return False
    unpack(models, target)
    return True


def save(folder: ShardFolder, record: EngineRecord, models: bytes) -> None:
    # The record comes first and goes last, since it shows that the models are not a user's file.
    folder.write(RECORD, record.model_dump_json(indent=2).encode())
    folder.write(MODELS, models)
    for name in folder.names(_SAMPLE_NAMES):
        folder.remove(name)


def discard(folder: ShardFolder) -> None:
    for name in (*folder.names(_SAMPLE_NAMES), MODELS, RECORD):
        folder.remove(name)
