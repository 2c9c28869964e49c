"""Writing files and folders so that they appear whole or not at all."""

import csv
import io
import json
import os
import shutil
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import Any

from longtail.runtime.errors import LongtailError
from longtail.runtime.escaping import escape_formula, unescape_formula
from longtail.runtime.partials import partial_path
from longtail.runtime.permissions import copy_permissions, set_modes_under


@contextmanager
def atomic_file(target: Path) -> Iterator[Path]:
    """Yield a path to write, which replaces `target` if the block succeeds."""
    if target.exists() and not target.is_file():
        yield target  # /dev/null or a pipe must be written to, never replaced
        return
    target = target.resolve()
    with partial_path(target) as partial:
        partial.touch(0o600 if target.exists() else 0o666)  # the old file may be private
        yield partial
        copy_permissions(target, partial)
        partial.replace(target)


@contextmanager
def atomic_folder(target: Path) -> Iterator[Path]:
    """Yield an empty folder to fill, which replaces `target` if the block succeeds.

    The current folder, a mount, or a folder behind a link, is filled if it is empty, and is never
    replaced.
    """
    real = Path(os.path.realpath(target))
    kept = real.is_dir() and (
        target.is_symlink() or real.is_mount() or Path.cwd().is_relative_to(real)
    )
    if kept and any(real.iterdir()):
        raise LongtailError(f"{target} is not empty; empty it, or choose another folder")
    target = real if kept or target.is_symlink() else target
    with partial_path(target) as partial:
        partial.mkdir()
        new_mode = partial.stat().st_mode
        yield partial
        set_modes_under(partial, new_mode)
        if kept:
            for path in list(partial.iterdir()):
                shutil.move(path, target)
            return
        if target.exists():
            copy_permissions(target, partial)
            shutil.rmtree(target)
        partial.rename(target)


def write_text(target: Path, text: str) -> None:
    with atomic_file(target) as path:
        path.write_text(text, encoding="utf-8")


def json_text(content: Any) -> str:
    return json.dumps(content, indent=2, ensure_ascii=False, allow_nan=False) + "\n"


def write_json(target: Path, content: Any) -> None:
    write_text(target, json_text(content))


def read_json(path: Path) -> Any:
    return json.loads(path.read_bytes())


def write_csv(target: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    with atomic_file(target) as path, path.open("w", encoding="utf-8", newline="") as stream:
        writer = csv.writer(stream, lineterminator="\n")
        for row in chain([header], rows):
            writer.writerow(escape_formula(value, reversible=True) for value in row)


def parse_csv(content: bytes) -> list[dict[str, str]]:
    """The rows that `write_csv` was given, as text, by the names in the header."""
    lines = csv.reader(io.StringIO(content.decode(), newline=""))
    rows = (list(map(unescape_formula, line)) for line in lines if line)
    header = next(rows, [])
    return [dict(zip(header, row, strict=False)) for row in rows]
