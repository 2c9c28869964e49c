"""Labelling tweets into shards, one at a time, resuming at the first that is unfinished."""

from collections import Counter
from collections.abc import Iterable
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
from filelock import FileLock, Timeout

from longtail import shards
from longtail.runtime.console import log, progress
from longtail.runtime.errors import LongtailError
from longtail.runtime.fingerprints import fingerprint
from longtail.runtime.outputs import PARTIAL, whole_file
from longtail.scoring.model import Model
from longtail.scoring.predictions import predict_table

_STAMP = b"longtail.fingerprint"
_LOCK = ".lock"


def label_into(
    folder: Path,
    model: Model,
    model_fingerprint: str,
    inputs: Iterable[pa.Table],
    *,
    total: int | None = None,
    overwrite: bool = False,
) -> None:
    """Write one labelled shard for each table of `inputs`, then the manifest.

    A shard that is there already is kept if its model, precision and rows are the same. One from
    another job is replaced only with `overwrite`.
    """
    folder.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(folder / _LOCK).acquire(timeout=0)
    except Timeout:
        raise LongtailError(f"another run is writing to {folder}; wait, or use another") from None
    with lock, progress("labelling", "tweets", total) as bar:
        for leftover in folder.glob(f".*{PARTIAL}*"):
            leftover.unlink()
        if not overwrite:
            # Shards that longtail did not write need not share its names, so look at them all.
            _refuse(folder, [p for p in folder.glob(shards.PATTERN) if _read_stamp(p) == ""])
        sizes: list[int] = []
        labels = Counter(dict.fromkeys(model.classes_, 0))
        reused = 0
        for number, tweets in enumerate(inputs):
            path = folder / shards.shard_name(number)
            stamp = fingerprint(model_fingerprint, model.precision, tweets.to_pydict())
            found = _read_stamp(path)
            if found == stamp and (done := _read_labels(path)) is not None:
                reused += 1
                bar.update(len(done))
            else:
                if found not in (None, stamp) and not overwrite:
                    _refuse(folder, [path])
                (folder / shards.MANIFEST).unlink(missing_ok=True)
                table = predict_table(model, tweets, bar.update)
                with whole_file(path) as partial:
                    stamped = table.replace_schema_metadata({_STAMP: stamp})
                    pq.write_table(stamped, partial, write_page_checksum=True)
                done = table["label"].to_pylist()
            sizes.append(len(done))
            labels.update(done)

        written = set(map(shards.shard_name, range(len(sizes))))
        surplus = [path for path in folder.glob(shards.PATTERN) if path.name not in written]
        if not overwrite:
            _refuse(folder, surplus)
        for path in surplus:
            path.unlink()
        shards.write_manifest(
            folder,
            sizes,
            model=model_fingerprint,
            engine="exact",
            device=model.device,
            precision=model.precision,
            labels=labels,
        )
    log.info("labelled %d tweets in %d shards (%d already done)", sum(sizes), len(sizes), reused)


def _refuse(folder: Path, foreign: list[Path]) -> None:
    if foreign:
        raise LongtailError(
            f"{min(foreign)} comes from another model, input or setting; choose a folder other "
            f"than {folder}, or pass --overwrite to replace its shards"
        )


def _read_stamp(path: Path) -> str | None:
    """A shard's fingerprint: empty if it has none, None if the file is missing or unreadable."""
    try:
        return (pq.read_schema(path).metadata or {}).get(_STAMP, b"").decode()
    except (OSError, ValueError):
        return None


def _read_labels(path: Path) -> list[str] | None:
    """A shard's labels, or None if any part of it is damaged."""
    try:
        return pq.ParquetFile(path, page_checksum_verification=True).read()["label"].to_pylist()
    except (OSError, ValueError):
        return None
