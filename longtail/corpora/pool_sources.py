"""Streaming a pool's tweets, hydrating those that are given as IDs."""

from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace
from itertools import islice
from pathlib import Path

from longtail.corpora.hydration.answers import CHUNK, Results, Status
from longtail.corpora.hydration.hydrate import hydrated
from longtail.corpora.hydration.readers import read_ids
from longtail.corpora.hydration.settings import Sources
from longtail.corpora.pool import PoolTweet
from longtail.corpora.pool_settings import PoolSettings
from longtail.corpora.tables.files import File, data_files
from longtail.corpora.tables.ids import parse_id
from longtail.corpora.tables.layout import Layout
from longtail.corpora.tables.reader import Row, read_rows
from longtail.runtime.errors import LongtailError

_OPTIONAL_ROLES = ("id", "average")


def pool_tweets(settings: PoolSettings, raw: Path, sources: Sources) -> Iterator[PoolTweet]:
    """The pool's tweets, for resolved `settings`. A row without an ID gets its row number."""
    user_files, layout = data_files(settings.own_paths()), settings.layout()
    if settings.name == "solid":
        # The releases come with levels B and C, whose tweets are among level A's.
        user_files = [file for file in user_files if "task_a" in file.name.lower()] or user_files
    id_files = [file for file in user_files if _holds_ids_only(file, layout)]
    if isinstance(settings.limit, int):  # so as not to pay for tweets that would be dropped
        sources = replace(sources, max_posts=min(sources.max_posts, settings.limit))
    number = 0
    with ExitStack() as stack:
        if id_files:
            results = stack.enter_context(hydrated(read_ids(id_files, layout, "either"), sources))
        files = [(file, layout) for file in user_files] + [
            (raw / name, Layout(file_format="lines" if name.endswith(".txt") else "csv"))
            for name in settings.catalogue_files()
        ]
        for file, layout in files:
            if any(file is other for other in id_files):
                yield from _hydrated_rows(
                    file, read_rows(file, layout, "either", _OPTIONAL_ROLES), results
                )
                continue
            for row in read_rows(file, layout, "text", _OPTIONAL_ROLES):
                number += 1
                tweet_id = row.values.get("id", str(number))
                yield PoolTweet(tweet_id, row.values["text"], _average(file, row))


def _holds_ids_only(file: File, layout: Layout) -> bool:
    first = next(read_rows(file, layout, "either", wanted=()), None)
    return first is not None and "text" not in first.values


def _hydrated_rows(file: File, rows: Iterator[Row], results: Results) -> Iterator[PoolTweet]:
    rows = (row for row in rows if row.values.get("id") or row.values.get("text"))
    while chunk := list(islice(rows, CHUNK)):
        if with_text := [row for row in chunk if "text" in row.values]:
            raise LongtailError(
                f"{file}: {with_text[0].place} has text, but the first row has only an ID; "
                "put the two kinds of row in separate files"
            )
        answers = results.get([parse_id(row.values["id"], row.place) for row in chunk])
        for row, answer in zip(chunk, answers, strict=True):
            missing = "" if answer.status == Status.FOUND else answer.status.key
            yield PoolTweet(str(answer.id), answer.text, _average(file, row), missing)


def _average(file: File, row: Row) -> float | None:
    if not (cell := row.values.get("average")):
        return None
    try:
        return float(cell.replace(",", "."))
    except ValueError:
        raise LongtailError(
            f"{file}: {row.place} has the average {cell!r}; write a number, or rename the column"
        ) from None
