"""Finding tweets by ID in the store, in archives and at X, and counting the lost."""

import tempfile
from array import array
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from longtail.core.console import log, progress
from longtail.core.errors import LongtailError, rewording
from longtail.core.paths import cache_folder
from longtail.datasets.annotations import Tweet
from longtail.datasets.hydration.settings import Sources, cost
from longtail.datasets.hydration.store import CHUNK, Lookup, Results, Status, open_store
from longtail.datasets.tables.columns import Need
from longtail.datasets.tables.files import File, Layout, data_files, display_name
from longtail.datasets.tables.ids import IdChecker
from longtail.datasets.tables.json_rows import DELETED
from longtail.datasets.tables.reader import read_rows

# Archives of many layouts are read together, so no option describes them.
_ARCHIVE_REMEDY = (
    "; an archive is read without options, so save it as UTF-8 CSV or JSON Lines, with columns "
    "named id and text and at most one for the author"
)
_OPTION = r"(?: with --\w| in params\.yaml|name its encoding)"
# The last clause if it names an option, or in a message of one clause, the rest from that option.
_FOR_ARCHIVES = {rf"; (?!.*; ).*{_OPTION}.*|{_OPTION}(?!.*; ).*": _ARCHIVE_REMEDY}


def command_remedies() -> AbstractContextManager[None]:
    """For a command that has the reader's options, and does not read params.yaml."""
    return rewording({r",? or with \w+ in params\.yaml": ""})


def read_ids(files: Iterable[File], layout: Layout, need: Need = "id") -> np.ndarray:
    """Every ID of a row without text, in order. A damaged ID is refused before any is used."""
    ids = array("Q")
    for file in files:
        checker = IdChecker(display_name(file))
        for row in read_rows(file, layout, need, wanted=()):
            if row.values.get("id"):
                ids.append(checker.parse(row.values["id"], row.place))
        checker.finish()
    return np.array(ids, np.uint64)


def read_archives(paths: Iterable[Path]) -> Iterator[Lookup]:
    """Every tweet that has text, and every notice of a deletion."""
    files = data_files(paths)
    with progress("reading archives", "tweets") as bar, rewording(_FOR_ARCHIVES):
        for lookup in chain.from_iterable(map(_read_archive, files)):
            bar.update()
            yield lookup


def _read_archive(file: File) -> Iterator[Lookup]:
    name = display_name(file)
    checker = IdChecker(name)
    broken: list[int] = []  # a collector that is killed leaves half a line
    wanted = ("id", "author")
    for row in read_rows(file, Layout(), "text", wanted, on_broken=broken.append, deletions=True):
        values = row.values
        if "id" not in values:
            raise LongtailError(
                f"{name}: {row.place} has no ID; give the archive columns named id and text"
            )
        if DELETED in row.cells:
            yield Lookup(checker.parse(values["id"], row.place), Status.DELETED)
        elif values["text"]:
            tweet_id = checker.parse(values["id"], row.place)
            yield Lookup(tweet_id, Status.FOUND, values["text"], values.get("author", ""))
    if broken:
        log.warning("%s: skipped %d broken lines, from line %d", name, len(broken), broken[0])
    if rounding := checker.rounding():  # those that rounding left as they were are still of use
        log.warning("warning: %s, so many of its tweets will not be found", rounding)


@contextmanager
def hydrated(ids: np.ndarray, sources: Sources) -> Iterator[Results]:
    """The results for `ids`, which can be read until the block ends."""
    with open_store() as store, tempfile.TemporaryFile(dir=cache_folder()) as spill:
        results = Results(ids, spill)
        for start in range(0, len(results.ids), CHUNK):
            known = list(store.look_up(results.ids[start : start + CHUNK].tolist()))
            results.explain(lookup for lookup, _ in known if lookup.status != Status.FOUND)
            settled = (a for a, withdrawn in known if withdrawn or a.status == Status.FOUND)
            results.add(settled, final=True)
        if not results.settled:
            results.add(read_archives(sources.archives), final=False)

        missing = results.ids[results.statuses == Status.NEVER_ASKED]
        if len(missing):
            from longtail.datasets.hydration.client import BudgetedClient  # slow to import

            log.info("%s of %s IDs are missing.", f"{len(missing):,}", f"{len(results.ids):,}")
            client = BudgetedClient(store, sources.max_posts, sources.field_names)
            if client.may_ask(len(missing)):
                # Files are often sorted by class or date, which would bias a partial download.
                shuffled = np.random.default_rng(0).permutation(missing)
                results.add(client.ask(map(int, shuffled), len(missing)), final=True)
                results.asked = client.asked
        log.info("%s", describe(results.counts()))
        yield results


def describe(counts: dict[str, int]) -> str:
    shown = {key: count for key, count in counts.items() if count or key == "found"}
    return ", ".join(f"{count:,} {key.replace('_', ' ')}" for key, count in shown.items())


def hydrate_rows(
    parts: dict[Any, list[Tweet]], sources: Sources, min_coverage: float, dropped: Counter[str]
) -> tuple[dict[Any, list[Tweet]], dict[str, Any]]:
    """The rows that have text after hydration, and each class's count of IDs by status."""
    without_text = [tweet for tweets in parts.values() for tweet in tweets if tweet.text is None]
    if not without_text:
        return parts, {}
    ids = np.array([int(tweet.id) for tweet in without_text], np.uint64)
    with hydrated(ids, sources) as results:
        lookups = {str(lookup.id): lookup for lookup in results.get(ids)}

    decay = {t.label: dict.fromkeys((status.key for status in Status), 0) for t in without_text}
    for tweet in without_text:
        decay[tweet.label][lookups[tweet.id].status.key] += 1
        if lookups[tweet.id].status != Status.FOUND:
            dropped[lookups[tweet.id].status.key] += 1
    sizes = Counter(tweet.label for tweets in parts.values() for tweet in tweets)
    _check_coverage(decay, sizes, min_coverage)

    def completed(tweet: Tweet) -> Tweet | None:
        if tweet.text is not None:
            return tweet
        lookup = lookups[tweet.id]
        filled = tweet._replace(text=lookup.text, author=tweet.author or lookup.author)
        return filled if lookup.status == Status.FOUND else None

    found = {name: list(filter(None, map(completed, tweets))) for name, tweets in parts.items()}
    return found, {"decay": dict(sorted(decay.items())), "asked": results.asked}


def _check_coverage(decay: dict[str, dict[str, int]], sizes: Counter[str], minimum: float) -> None:
    """Each class must reach the minimum, since hateful tweets are deleted faster than others."""
    coverage = {
        name: 1 - (sum(counts.values()) - counts["found"]) / sizes[name]
        for name, counts in decay.items()
    }
    worst = min(sorted(coverage), key=coverage.__getitem__)
    if coverage[worst] >= minimum and coverage[worst] > 0:
        return
    unasked = sum(counts["never_asked"] for counts in decay.values())
    api_remedy = (
        f", ask the X API for the {unasked:,} never asked for (at most {cost(unasked)}) by "
        "setting X_BEARER_TOKEN and hydrate.max_posts"
    )
    by_class = "; ".join(f"{name}: {describe(decay[name])}" for name in sorted(decay))
    raise LongtailError(
        f"only {coverage[worst]:.1%} of class {worst!r} has text, but hydrate.min_coverage is "
        f"{minimum:.0%} ({by_class}). "
        f"Name archives in hydrate.archives{api_remedy if unasked else ''}, or lower the minimum"
    )
