"""Joining the sources' splits, so that nothing held out by one is trained on through another."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import compress
from pathlib import Path
from typing import Any

import pyarrow as pa

from longtail.corpora import seen_hashes
from longtail.corpora.combined.loading import LoadedSources, add_up, blaming
from longtail.corpora.combined.schemes import VALIDATION_SUFFIX
from longtail.corpora.combined.source_settings import SourceSettings
from longtail.corpora.combined.source_split import SourceSplit, split_source
from longtail.corpora.label_schemes import COMBINED, COMBINED_CLASSES
from longtail.corpora.near_duplicates import near_duplicate_key, seeded_rank
from longtail.corpora.split_settings import SplitSettings
from longtail.corpora.splits import Splits
from longtail.corpora.splitting import class_counts
from longtail.corpora.suites import LEFT_OUT, SUITES, drop_reasons
from longtail.runtime.errors import LongtailError
from longtail.runtime.outputs import atomic_folder


@dataclass(frozen=True)
class CombinedSplit:
    splits: Splits
    left_out: set[bytes]  # the near-duplicate keys of every row of the sources with use: test
    metrics: dict[str, Any]

    def save(self, target: Path) -> None:
        with atomic_folder(target) as folder:
            self.splits.save(folder)
            seen_hashes.save_keys(folder / LEFT_OUT, self.left_out)


def split_sources(
    loaded: LoadedSources, sources: Mapping[str, SourceSettings], settings: SplitSettings
) -> CombinedSplit:
    parts = {}
    for name, source in sources.items():
        with blaming(name):
            parts[name] = split_source(loaded.sets[name], source, settings)
    trained = [name for name, source in sources.items() if source.use != "test"]
    validated = [name for name in trained if sources[name].use == "train"]
    tested = [name for name in sources if name not in trained]

    # Each step bars more keys, from the most held-out rows to the least.
    barred = {"twin_of_test": _keys(t for part in parts.values() for t in part.tests.values())}
    barred |= drop_reasons(loaded.suites)
    for name in tested:
        part = parts[name]
        if len(validation := _without(part.validation, barred, part.dropped)):
            part.tests[name + VALIDATION_SUFFIX] = validation
        part.dropped["source_only_for_testing"] = len(part.training)
        part.training = part.validation = part.training[:0]
    left_out = _keys(table for name in tested for table in loaded.sets[name].tables)
    barred["twin_of_left_out_source"] = left_out
    for part in parts.values():
        part.validation = _without(part.validation, barred, part.dropped)
    barred["twin_of_validation"] = _keys(part.validation for part in parts.values())
    for name in trained:
        part = parts[name]
        usable = _without(part.training, barred, part.dropped)
        part.training = _capped(usable, sources[name].limit, settings.seed)
        part.dropped["over_limit"] = len(usable) - len(part.training)
        if not len(part.training) or not (len(part.validation) or sources[name].use != "train"):
            raise LongtailError(
                f"data.sources.{name} has no training or validation row left, since other sources "
                "hold out the same posts; drop one of them with null"
            )

    splits = Splits(
        COMBINED,
        list(COMBINED_CLASSES),
        ["hate"],
        pa.concat_tables(parts[name].training for name in trained),
        pa.concat_tables(parts[name].validation for name in validated),
        {test: table for part in parts.values() for test, table in part.tests.items()},
        {key: part.scheme for name, part in parts.items() for key in (name, *part.tests)},
    )
    unchecked = [name for name in SUITES if name not in loaded.suites]
    return CombinedSplit(
        splits, left_out, _metrics(splits, parts) | {"unchecked_suites": unchecked}
    )


def _keys(tables: Iterable[pa.Table]) -> set[bytes]:
    return {near_duplicate_key(text) for table in tables for text in table["text"].to_pylist()}


def _without(table: pa.Table, barred: Mapping[str, set[bytes]], dropped: Counter[str]) -> pa.Table:
    keys = map(near_duplicate_key, table["text"].to_pylist())
    reasons = [next((reason for reason in barred if key in barred[reason]), "") for key in keys]
    dropped.update(filter(None, reasons))
    return table.filter(pa.array([not reason for reason in reasons], pa.bool_()))


def _capped(table: pa.Table, limit: int | None, seed: int) -> pa.Table:
    """A uniform sample, which a higher limit only adds to."""
    if limit is None or len(table) <= limit:
        return table
    # The prefix makes these ranks independent of those that chose the training rows.
    keys = (b"limit" + near_duplicate_key(text) for text in table["text"].to_pylist())
    ranks = [seeded_rank(key, seed) for key in keys]
    return table.take(sorted(sorted(range(len(table)), key=ranks.__getitem__)[:limit]))


def _metrics(splits: Splits, parts: Mapping[str, SourceSplit]) -> dict[str, Any]:
    """The totals count rows by what they allow, since the sources' own classes differ."""
    by_source = {
        name: {
            "training": class_counts(part.training, part.scheme.classes),
            "validation": class_counts(part.validation, part.scheme.classes),
            "test": {test: class_counts(t, part.scheme.classes) for test, t in part.tests.items()},
            "dropped": dict(+part.dropped),
            **part.facts,
        }
        for name, part in parts.items()
    }
    counts = [Counter(map(tuple, table["allowed"].to_pylist())) for table in splits.tables]
    kinds = sorted(set().union(*counts), reverse=True, key=lambda flags: (-sum(flags), flags))
    training, validation, *tests = (
        {"_or_".join(compress(splits.classes, flags)): own[flags] for flags in kinds}
        for own in counts
    )
    authored = {name: part.facts for name, part in parts.items() if part.facts["authors"]}
    return {
        "training": training,
        "validation": validation,
        "test": dict(zip(splits.tests, tests, strict=True)),
        "dropped": add_up(+part.dropped for part in parts.values()),
        "rows_with_a_twin": sum(part.facts["rows_with_a_twin"] for part in parts.values()),
        "by_author": bool(authored) and all(facts["by_author"] for facts in authored.values()),
        "authors": {
            f"{label} of {name}": own
            for name, facts in authored.items()
            for label, own in facts["authors"].items()
        },
        "sources": by_source,
    }
