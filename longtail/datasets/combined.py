"""Loading, splitting and joining several sources into one set."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import chain, compress
from pathlib import Path
from typing import Any, Self

import pyarrow as pa
import pyarrow.compute as pc

from longtail.core.errors import LongtailError
from longtail.core.files import atomic_folder
from longtail.core.labels import COMBINED, COMBINED_CLASSES, LabelScheme, label_key
from longtail.core.splits import Splits
from longtail.datasets.catalogue import DATA_SETS
from longtail.datasets.downloads import LEFT_OUT, SUITES, drop_reasons, suite_keys
from longtail.datasets.gold import COLUMNS, TRAINING, Parts, build_gold, read_parts
from longtail.datasets.hydration.settings import Sources
from longtail.datasets.settings import CUSTOM, DataSettings, SplitSettings
from longtail.datasets.sources import (
    VALIDATION_SUFFIX,
    SourceSettings,
    class_allowances,
    source_scheme,
)
from longtail.datasets.split import class_counts, distinct_rows, draw_split
from longtail.text import duplicates
from longtail.text.duplicates import near_duplicate_key, seeded_rank


@dataclass(frozen=True)
class LoadedSources:
    """What the hydrate stage hands to the split stage."""

    sets: dict[str, Splits]  # each as `load_gold` gives it
    suites: dict[str, set[bytes]]  # the near-duplicate keys of the behavioural suites at hand

    def save(self, target: Path) -> None:
        with atomic_folder(target) as folder:
            for name, whole in self.sets.items():
                whole.save(folder / "sources" / name)
            for name, keys in self.suites.items():
                duplicates.save_keys(folder / f"{name}.txt", keys)

    @classmethod
    def load(cls, folder: Path, names: Iterable[str]) -> Self:
        files = {name: folder / f"{name}.txt" for name in SUITES}
        return cls(
            {name: Splits.load(folder / "sources" / name) for name in names},
            {name: set(duplicates.read_hashes(f)) for name, f in files.items() if f.exists()},
        )


def load_sources(
    data: DataSettings, raw: Path, archives: Sources, min_coverage: float
) -> tuple[LoadedSources, dict[str, Any]]:
    """Also returns the counts of rows, in total and for each source.

    Every file is read and checked before any source is hydrated, which may cost money.
    """
    listed, sets, metrics = {}, {}, {}
    for name, source in data.sources.items():
        with blaming(name):
            listed[name] = read_parts(_settings_of(name, data, source.allows), raw)
        if source.path:
            _check_labels(name, source, listed[name])
    for name, parts in listed.items():
        only_ids = name in DATA_SETS and not DATA_SETS[name].has_text
        remedy = f". To do without this source, pass -S data.sources.{name}=null"
        with blaming(name, remedy if only_ids else ""):
            # A catalogue set may lack one of its classes, as `both`, and has no rows of a subclass.
            found = {label_key(t.label) for t in chain(*parts.values())}
            labels = [label for label in data.sources[name].allows if label_key(label) in found]
            settings = _settings_of(name, data, labels)
            whole, metrics[name] = build_gold(parts, settings, archives, min_coverage)
        tests = {test.replace(CUSTOM, name, 1): table for test, table in whole.tests.items()}
        sets[name] = replace(whole, name=name, tests=tests)
        archives = replace(archives, max_posts=archives.max_posts - metrics[name].get("asked", 0))
    totals = add_up({key: own[key] for key in own if key != "cutoff"} for own in metrics.values())
    return LoadedSources(sets, suite_keys(raw)), totals | {"sources": metrics}


@contextmanager
def blaming(name: str, remedy: str = "") -> Iterator[None]:
    """Make an error name its source, and the keys that mend it there."""
    try:
        yield
    except LongtailError as error:
        message = str(error).replace("data.label_map", "its allows")
        for key in SourceSettings.model_fields:
            message = re.sub(rf"\b(data|split)\.{key}\b(?!\.)", f"its {key}", message)
        raise LongtailError(f"data.sources.{name}: {message}{remedy}") from None


def _settings_of(name: str, data: DataSettings, labels: Collection[str]) -> DataSettings:
    """The `data` block that would load this source alone, with the classes spelt as in `allows`."""
    source = data.sources[name]
    scheme, merged = source_scheme(name, source)
    return data.of_source(name).model_copy(
        update={
            "label_map": {label: label if source.allows[label] else None for label in labels},
            "hate_classes": [label for label in labels if merged.get(label) in scheme.hate_classes],
            "keep_both": True,
            "date_column": None,
        }
    )


def _check_labels(name: str, source: SourceSettings, listed: Parts) -> None:
    named = {label_key(label): label for label in source.allows}
    found = {
        part: Counter(tweet.label for tweet in rows if tweet.label) for part, rows in listed.items()
    }
    labels = sum(found.values(), Counter())
    if unknown := [label for label in labels if label_key(label) not in named]:
        raise LongtailError(
            f"data.sources.{name}.allows lacks the label {unknown[0][:40]!r}, which its files give "
            f"to {labels[unknown[0]]:,} rows; list what it allows, or give null to leave them out"
        )
    for key, label in named.items():
        if key not in map(label_key, found[TRAINING] if source.allows[label] else labels):
            raise LongtailError(
                f"data.sources.{name}.allows has the label {label!r}, but no training row of "
                f"{source.path} has it; remove it, or correct its spelling"
            )


def add_up(metrics: Iterable[Mapping[str, Any]]) -> dict[str, Any]:
    """The sum of nested counts, key by key."""
    total: dict[str, Any] = {}
    for own in metrics:
        for key, value in own.items():
            if isinstance(value, Mapping):
                total[key] = add_up([total.get(key, {}), value])
            else:
                total[key] = total.get(key, 0) + value
    return total


@dataclass
class SourceSplit:
    scheme: LabelScheme
    training: pa.Table
    validation: pa.Table
    tests: dict[str, pa.Table]
    dropped: Counter[str]
    facts: dict[str, Any]  # the rest of `draw_split`'s metrics


def split_source(whole: Splits, source: SourceSettings, settings: SplitSettings) -> SourceSplit:
    """The split that the source would have alone, with each text at most once in each part."""
    name, data_set = whole.name, DATA_SETS.get(whole.name)
    scheme, merged = source_scheme(name, source)
    if data_set and data_set.test_only:
        splits = whole
        metrics: dict[str, Any] = {"dropped": {}, "rows_with_a_twin": 0, "authors": {}}
    elif source.use == "training_only":
        splits, metrics = _without_held_out_rows(whole)
    else:
        if source.by_author and source.use == "test":
            whole = replace(whole, training=_without_dominant_authors(whole.training))
        settings = settings.model_copy(update={"by_author": source.by_author})
        splits, metrics = draw_split(whole, settings, growing=not data_set, merged=merged)
    dropped = Counter(metrics["dropped"])
    allowances = class_allowances(name, source)

    def labelled(table: pa.Table, official: bool = False) -> pa.Table:
        if not official:
            rows = distinct_rows(table["text"].to_pylist(), table["label"].to_pylist(), dropped)
            table = table.take(pa.array(rows, pa.int64()))
        own = [whole.classes[label] for label in table["label"].to_pylist()]
        if "subclass" in table.column_names:
            finer = zip(own, table["subclass"].to_pylist(), strict=True)
            allowed = [
                set(source.allows.get(f"{c}/{s}") or source.allows[c] or ()) for c, s in finer
            ]
        else:  # the row may be of any subclass
            allowed = [allowances[label] for label in own]
        flags = [[option in options for option in COMBINED_CLASSES] for options in allowed]
        columns = {key: table[key] for key in COLUMNS} | {
            "label": pa.array([scheme.classes.index(merged[label]) for label in own], pa.int64()),
            "source": pa.array([name] * len(table), pa.string()),
            "allowed": pa.array(flags, pa.list_(pa.bool_())),
        }
        return pa.table(columns)

    published = whole.tests if data_set else {}
    tests = {test: labelled(table, test in published) for test, table in splits.tests.items()}
    facts = {
        "rows_with_a_twin": metrics["rows_with_a_twin"],
        "by_author": source.by_author,
        "authors": metrics["authors"],
        **({"annotators": metrics["annotators"]} if "annotators" in metrics else {}),
    }
    training, validation = labelled(splits.training), labelled(splits.validation)
    return SourceSplit(scheme, training, validation, tests, dropped, facts)


def _without_held_out_rows(whole: Splits) -> tuple[Splits, dict[str, Any]]:
    """Nothing is drawn for validation or testing. The source's own such rows stay unused."""
    usable = whole.training.filter(pc.not_equal(whole.training["text"], ""))
    dropped = {
        "empty_text": len(whole.training) - len(usable),
        "source_only_for_training": sum(map(len, whole.tables[1:])),
    }
    splits = replace(whole, training=usable, validation=usable[:0], tests={})
    return splits, {"dropped": dropped, "rows_with_a_twin": 0, "authors": {}}


def _without_dominant_authors(table: pa.Table) -> pa.Table:
    """Forget each author who wrote most of a class, so that their posts are split one by one.

    Kept together, they would leave the tests almost without that class. No model trains on a source
    that is only tested on, so none can learn to recognise them.
    """
    authors, labels = table["author"].to_pylist(), table["label"].to_pylist()
    sizes, written = Counter(labels), Counter(zip(authors, labels, strict=True))
    dominant = {author for (author, label), count in written.items() if count > sizes[label] / 2}
    column = pa.array(["" if author in dominant else author for author in authors], pa.string())
    return table.set_column(table.column_names.index("author"), "author", column)


@dataclass(frozen=True)
class CombinedSplit:
    splits: Splits
    left_out: set[bytes]  # the near-duplicate keys of every row of the sources with use: test
    metrics: dict[str, Any]

    def save(self, target: Path) -> None:
        with atomic_folder(target) as folder:
            self.splits.save(folder)
            duplicates.save_keys(folder / LEFT_OUT, self.left_out)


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
