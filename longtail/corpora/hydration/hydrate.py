"""Finding tweets by ID: in the store, then in archives, then at the X API."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from longtail.corpora.hydration.answers import CHUNK, Lookup, Results, Status
from longtail.corpora.hydration.budget import BudgetedClient
from longtail.corpora.hydration.readers import read_archives
from longtail.corpora.hydration.settings import Sources
from longtail.corpora.hydration.store import open_store
from longtail.runtime.console import log, progress
from longtail.runtime.locations import cache_folder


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
            results.add(_with_progress(read_archives(sources.archives)), final=False)

        missing = results.ids[results.statuses == Status.NEVER_ASKED]
        if len(missing):
            log.info("%s of %s IDs are missing.", f"{len(missing):,}", f"{len(results.ids):,}")
            client = BudgetedClient(store, sources.max_posts, sources.field_names)
            if client.may_ask(len(missing)):
                # Files are often sorted by class or date, which would bias a partial download.
                shuffled = np.random.default_rng(0).permutation(missing)
                results.add(client.buy(map(int, shuffled), len(missing)), final=True)
                results.asked = client.asked
        log.info("%s", describe(results.counts()))
        yield results


def describe(counts: dict[str, int]) -> str:
    shown = {key: count for key, count in counts.items() if count or key == "found"}
    return ", ".join(f"{count:,} {key.replace('_', ' ')}" for key, count in shown.items())


def _with_progress(lookups: Iterator[Lookup]) -> Iterator[Lookup]:
    with progress("reading archives", "tweets") as bar:
        for lookup in lookups:
            bar.update()
            yield lookup
