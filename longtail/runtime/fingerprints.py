"""Short digests that tell whether data, settings or code have changed."""

import hashlib
import json
from pathlib import Path

from longtail.runtime.locations import files_under
from longtail.runtime.source import imported_sources


def fingerprint(*values: object) -> str:
    """A digest of JSON-like values."""
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()[:20]


def sha256(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def files_fingerprint(path: Path) -> str:
    """A digest of a file's or folder's contents, wherever it is copied."""
    return fingerprint([(str(file.relative_to(path)), sha256(file)) for file in files_under(path)])


def code_fingerprint(*modules: str) -> str:
    """A digest of the modules, of the project's modules that they import, and of their data files.

    Comments, docstrings and layout do not count.
    """
    return fingerprint(
        {
            name: [source.code, *map(sha256, source.data_files)]
            for name, source in imported_sources(*modules).items()
        }
    )
