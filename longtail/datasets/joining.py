"""Loading and splitting each source of a data set, and joining them.

A single set is a list of one source. Its classes are the model's, so nothing is left to join. The
sources of a combined set keep their own classes, and each row answers some of the model's labels.
"""

from collections import Counter
from collections.abc import Iterable, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, compress
from pathlib import Path
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from longtail.core.errors import LongtailError, rewording
from longtail.core.files import atomic_folder
from longtail.core.labels import COMBINED, COMBINED_LABELS, LabelScheme, label_key
from longtail.core.splits import Splits, as_column, as_matrix
from longtail.datasets.catalogue import DATA_SETS
from longtail.datasets.downloads import SUITES, drop_reasons, suite_keys
from longtail.datasets.gold import COLUMNS, TRAINING, Parts, build_gold, read_parts
from longtail.datasets.hydration.settings import Sources
from longtail.datasets.multi_label import label_counts
from longtail.datasets.rows import distinct_rows
from longtail.datasets.settings import DataSettings, SplitSettings
from longtail.datasets.sources import (
    VALIDATION_SUFFIX,
    SourceSettings,
    separate_scheme,
    source_scheme,
    with_guesses,
)
from longtail.datasets.split import class_counts, draw_split, keys_of
from longtail.text.duplicates import near_duplicate_key, read_hashes, save_keys, seeded_rank

Metrics = dict[str, Any]

_FACTS = ("rows_with_a_twin", "by_author", "authors", "annotators")  # kept for each source
_LEAST_VALIDATED = 1000  # rows of a source, below which its limit leaves its validation set alone


@dataclass(frozen=True)
class LoadedSources:
    """What the hydrate stage hands to the split stage."""

    data: DataSettings
    sets: dict[str, Splits]  # each as `build_gold` gives it
    suites: dict[str, set[bytes]]  # the near-duplicate keys of the behavioural suites at hand

    def save(self, target: Path) -> None:
        with atomic_folder(target) as folder:
            for name, whole in self.sets.items():
                whole.save(_folder_of(name, self.data, folder))
            for name, keys in self.suites.items():
                save_keys(folder / f"{name}.txt", keys)

    @classmethod
    def load(cls, folder: Path, data: DataSettings) -> Self:
        sets = {name: Splits.load(_folder_of(name, data, folder)) for name in data.by_source()}
        files = {name: folder / f"{name}.txt" for name in SUITES}
        return cls(data, sets, {n: set(read_hashes(f)) for n, f in files.items() if f.exists()})

    def keys(self, sources: Iterable[str]) -> set[bytes]:
        """The near-duplicate keys of every row of those sources."""
        return keys_of(table for name in sources for table in self.sets[name].tables)

    @property
    def left_out(self) -> set[bytes]:
        """The `keys` of the sources with use: test."""
        return self.keys(self.sets.keys() - set(self.data.training_sources()))


def _folder_of(name: str, data: DataSettings, hydrated: Path) -> Path:
    return hydrated / "sources" / name if data.is_combined else hydrated


def load_sources(
    data: DataSettings, raw: Path, archives: Sources, min_coverage: float
) -> tuple[LoadedSources, Metrics]:
    """Also returns the counts of rows, for a combined set in total and for each source.

    Every file is read and checked before any source is hydrated, which may cost money.
    """
    data.warn_of_joined_labels()
    blocks, listed, sets, metrics = data.by_source(), {}, {}, {}
    for name, block in blocks.items():
        with _blaming(name, data):
            listed[name] = read_parts(block, raw)
        if data.is_combined and block.multi_label:
            _check_separate_labels(name, listed[name])
        elif data.is_combined and data.sources[name].allows:
            _check_labels(name, data.sources[name], listed[name])
            blocks[name] = _for_labels_present(block, listed[name])
    for name, block in blocks.items():
        only_ids = name in DATA_SETS and not DATA_SETS[name].has_text
        remedy = f". To do without this source, pass -S data.sources.{name}=null"
        answers = partial(with_guesses, name, data.sources[name]) if data.is_combined else None
        with _blaming(name, data, remedy if only_ids else ""):
            whole, metrics[name] = build_gold(
                listed[name], block, archives, min_coverage, answers=answers
            )
        tests = {test.replace(block.name, name, 1): table for test, table in whole.tests.items()}
        sets[name] = replace(whole, name=name, tests=tests)
        archives = replace(archives, max_posts=archives.max_posts - metrics[name].get("asked", 0))
    totals = _add_up(metrics.values())
    if data.is_combined:
        totals.pop("cutoff", None)
        totals["sources"] = metrics
    return LoadedSources(data, sets, suite_keys(raw)), totals


def _blaming(name: str, data: DataSettings, remedy: str = "") -> AbstractContextManager[None]:
    """Make an error name its entry of data.sources, and the keys that mend it there."""
    keys, source = "|".join(SourceSettings.model_fields), data.sources.get(name)
    changes = {
        **({r"data\.label_map": "its allows"} if source and source.allows else {}),
        rf"\b(?:data|split)\.({keys})\b(?!\.)": r"its \1",
        r"(?s)\A.*": rf"data.sources.{name}: \g<0>{remedy}",
    }
    return rewording(changes if data.is_combined else {})


def _for_labels_present(block: DataSettings, listed: Parts) -> DataSettings:
    """A catalogue set may lack one of its classes, as `both`, and has no rows of a subclass."""
    present = set(map(label_key, {tweet.label for tweet in chain(*listed.values())}))
    label_map = {old: new for old, new in block.label_map.items() if label_key(old) in present}
    hateful = [label for label in block.hate_classes or () if label in label_map]
    return block.model_copy(update={"label_map": label_map, "hate_classes": hateful})


def _check_separate_labels(name: str, listed: Parts) -> None:
    labels = next((tweet.answers for tweet in chain(*listed.values()) if tweet.answers), {})
    if not labels:
        raise LongtailError(f"data.sources.{name} has no labelled post; check its label_column")
    if unknown := [label for label in labels if label_key(label) not in COMBINED_LABELS]:
        raise LongtailError(
            f"data.sources.{name} has the label {unknown[0][:40]!r}; in its label_map, call that "
            f"one of {', '.join(COMBINED_LABELS)}, or give null to leave it out"
        )


def _check_labels(name: str, source: SourceSettings, listed: Parts) -> None:
    if not source.path:  # a catalogue set's labels are checked with the settings
        return
    named = {label_key(label): label for label in source.allows}
    labels = Counter(tweet.label for tweet in chain(*listed.values()) if tweet.label)
    trained = {tweet.label for tweet in listed[TRAINING]}
    if unknown := [label for label in labels if label_key(label) not in named]:
        raise LongtailError(
            f"data.sources.{name}.allows lacks the label {unknown[0][:40]!r}, which its files give "
            f"to {labels[unknown[0]]:,} rows; list what it allows, or give null to leave them out"
        )
    for key, label in named.items():
        if key not in map(label_key, trained if source.allows[label] else labels):
            raise LongtailError(
                f"data.sources.{name}.allows has the label {label!r}, but no training row of "
                f"{source.path} has it; remove it, or correct its spelling"
            )


def _add_up(metrics: Iterable[Mapping[str, Any]]) -> Metrics:
    """The sum of nested counts, key by key."""
    total: Metrics = {}
    for key, value in (item for counts in metrics for item in counts.items()):
        nested = isinstance(value, Mapping)
        total[key] = _add_up([total.get(key, {}), value]) if nested else total.get(key, 0) + value
    return total


def split_sources(loaded: LoadedSources, settings: SplitSettings) -> tuple[Splits, Metrics]:
    """Each source is split as it would be alone. Then those of a combined set are joined."""
    data, drawn = loaded.data, {}
    for name, whole in loaded.sets.items():
        with _blaming(name, data):
            drawn[name] = _draw(whole, data.sources[name] if data.is_combined else None, settings)
    if not data.is_combined:
        return drawn[data.name]
    parts = {name: _relabelled(*drawn[name], source) for name, source in data.sources.items()}
    _keep_apart(parts, loaded)
    for name in data.training_sources():
        _limit(name, parts[name], data.sources[name], settings.seed)
    splits = _joined(parts)
    unchecked = [name for name in SUITES if name not in loaded.suites]
    return splits, _metrics(splits, parts) | {"unchecked_suites": unchecked}


def _draw(
    whole: Splits, source: SourceSettings | None, settings: SplitSettings
) -> tuple[Splits, Metrics]:
    data_set, merged = DATA_SETS.get(whole.name), None
    if source:
        if source.use == "test" and data_set and data_set.halved:
            return _halved(whole, settings.seed, source)
        if source.use == "training_only" or (data_set and data_set.test_only):
            return _undrawn(whole, source)
        if source.by_author and source.use == "test":
            whole = replace(whole, training=_without_dominant_authors(whole.training))
        settings = settings.model_copy(update={"by_author": source.by_author})
        merged = None if whole.multi_label else source_scheme(whole.name, source)[1]
    return draw_split(whole, settings, growing=not data_set, merged=merged)


def _halved(whole: Splits, seed: int, source: SourceSettings) -> tuple[Splits, Metrics]:
    """A left-out source whose rows are all held out: half to choose on, and half to test on.

    A post's half depends on its text alone, so it is the same whichever others were hydrated.
    """
    rows = whole.tests.get(whole.name, whole.training)
    texts = rows["text"].to_pylist()
    halves = np.array(
        [seeded_rank(near_duplicate_key(t), seed)[-1] % 2 if t else -1 for t in texts]
    )
    tests = {whole.name: rows.filter(halves == 1)}
    whole = replace(whole, training=rows[:0], validation=rows.filter(halves == 0), tests=tests)
    return whole, _undrawn(whole, source)[1] | {"dropped": {"empty_text": texts.count("")}}


def _undrawn(whole: Splits, source: SourceSettings) -> tuple[Splits, Metrics]:
    """A source that is all for testing or all for training. The latter's own tests stay unused."""
    dropped = {}
    if source.use == "training_only":
        usable = whole.training.filter(pc.not_equal(whole.training["text"], ""))
        dropped["empty_text"] = len(whole.training) - len(usable)
        dropped["source_only_for_training"] = sum(map(len, whole.tables[1:]))
        whole = replace(whole, training=usable, validation=usable[:0], tests={})
    facts = {"rows_with_a_twin": 0, "by_author": source.by_author, "authors": {}}
    return whole, {"dropped": dropped, **facts}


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


@dataclass
class _SourceSplit:
    scheme: LabelScheme
    training: pa.Table
    validation: pa.Table
    tests: dict[str, pa.Table]
    dropped: Counter[str]
    facts: Metrics  # the rest of `draw_split`'s metrics


def _relabelled(splits: Splits, metrics: Metrics, source: SourceSettings) -> _SourceSplit:
    """The rows in the classes of the source's scheme, with each text at most once in each part."""
    name, dropped = splits.name, Counter[str](metrics["dropped"])
    if splits.multi_label:
        scheme = separate_scheme(list(map(label_key, splits.classes)))
        own = np.array([0] * len(splits.classes) + [1])
    else:
        scheme, merged = source_scheme(name, source)
        own = np.array([scheme.classes.index(merged[label]) for label in splits.classes])

    levelled = name not in DATA_SETS or DATA_SETS[name].levelled

    def labelled(table: pa.Table, official: bool = False) -> pa.Table:
        if not official:
            rows = distinct_rows(table["text"].to_pylist(), table["label"].to_pylist(), dropped)
            table = table.take(pa.array(rows, pa.int64()))
        columns = {key: table[key] for key in (*COLUMNS, "answers")} | {
            "label": pa.array(own[table["label"].to_numpy()], pa.int64()),
            "source": pa.array([name] * len(table), pa.string()),
            "passes": pa.array([source.passes] * len(table), pa.int8()),
            "levelled": pa.array([levelled] * len(table), pa.bool_()),
        }
        return pa.table(columns)

    official = name in DATA_SETS and DATA_SETS[name].has_test_set
    tests = {test: labelled(table, official) for test, table in splits.tests.items()}
    facts = {key: metrics[key] for key in _FACTS if key in metrics}
    training, validation = labelled(splits.training), labelled(splits.validation)
    return _SourceSplit(scheme, training, validation, tests, dropped, facts)


def _keep_apart(parts: Mapping[str, _SourceSplit], loaded: LoadedSources) -> None:
    """Take out of the `parts` each row that another source or a suite holds out."""
    trained = loaded.data.training_sources()
    tested = [name for name in parts if name not in trained]

    # Few people hold the text of a set that is published as IDs. If it is only tested on, it gives
    # way to the others, so that they train the same model without it.
    optional = [name for name in tested if name in DATA_SETS and not DATA_SETS[name].has_text]
    trained_keys = loaded.keys(trained if optional else ())
    for name in optional:
        _give_way(name, parts[name], trained_keys)

    # Each step bars more keys, from the most held-out rows to the least.
    barred = {"twin_of_test": keys_of(t for part in parts.values() for t in part.tests.values())}
    barred |= drop_reasons(loaded.suites)
    for name in tested:
        part = parts[name]
        if len(validation := _without(part.validation, barred, part.dropped)):
            part.tests[name + VALIDATION_SUFFIX] = validation
        part.dropped["source_only_for_testing"] = len(part.training)
        part.training = part.validation = part.training[:0]
    barred["twin_of_left_out_source"] = loaded.keys(set(tested) - set(optional))
    for part in parts.values():
        part.validation = _without(part.validation, barred, part.dropped)
    barred["twin_of_validation"] = keys_of(part.validation for part in parts.values())
    for part in parts.values():
        part.training = _without(part.training, barred, part.dropped)


def _limit(name: str, part: _SourceSplit, source: SourceSettings, seed: int) -> None:
    limit, rows = source.limit, len(part.training) + len(part.validation)
    part.training = _capped(part.training, limit, seed)
    part.validation = _capped(part.validation, limit and max(limit // 8, _LEAST_VALIDATED), seed)
    part.dropped["over_limit"] = rows - len(part.training) - len(part.validation)
    if not len(part.training) or (source.use == "train" and not len(part.validation)):
        raise LongtailError(
            f"data.sources.{name} has no training or validation row left, since other sources "
            "hold out the same posts; drop one of them with null"
        )


def _joined(parts: Mapping[str, _SourceSplit]) -> Splits:
    """One set, with the labels that its training rows give both answers to."""
    training = pa.concat_tables(_with_both_answers(part.training) for part in parts.values())
    answers = _answers(training)
    learnt = (answers == 1).any(axis=0) & (answers == 0).any(axis=0)
    if not (labels := list(compress(COMBINED_LABELS, learnt))):
        raise LongtailError(
            "no label has both a yes and a no in the training rows of data.sources; raise their "
            "limits, or add a source such as dynahate"
        )
    splits = Splits(
        COMBINED,
        labels,
        ["hate"] if "hate" in labels else labels[-1:],
        training,
        pa.concat_tables(_with_both_answers(part.validation) for part in parts.values()),
        {test: table for part in parts.values() for test, table in part.tests.items()},
        {key: part.scheme for name, part in parts.items() for key in (name, *part.tests)},
        multi_label=True,
    )
    return splits.with_tables([_with_truth(table, learnt) for table in splits.tables])


def _give_way(name: str, part: _SourceSplit, trained: set[bytes]) -> None:
    """Take the near-duplicates of the training sources' rows out of a left-out source."""
    barred = {"twin_of_training_source": trained}
    part.tests = {test: _without(t, barred, part.dropped) for test, t in part.tests.items()}
    part.validation = _without(part.validation, barred, part.dropped)
    if any(len(pc.unique(table["label"])) < 2 for table in part.tests.values()):
        raise LongtailError(
            f"data.sources.{name} has too few posts left to test on, since a training source has "
            f"the same ones; pass -S data.sources.{name}=null"
        )


def _answers(table: pa.Table) -> np.ndarray:
    return as_matrix(table["answers"], len(COMBINED_LABELS))


def _with_truth(table: pa.Table, labels: np.ndarray) -> pa.Table:
    """A guess is among the `shares`, and is a gap in the `truth`."""
    shares = _answers(table)[:, labels]
    truth = np.where(np.isin(shares, (0, 1)), shares, np.nan)
    table = table.drop_columns("answers").append_column("truth", as_column(truth))
    return table.append_column("shares", as_column(shares))


def _with_both_answers(source: pa.Table) -> pa.Table:
    """A label to which a source only ever says yes is left open, or it would learn its style."""
    answers = _answers(source)
    kept = np.where((answers == 1) & ~(answers == 0).any(axis=0), np.nan, answers)
    return source.drop_columns("answers").append_column("answers", as_column(kept))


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


def _metrics(splits: Splits, parts: Mapping[str, _SourceSplit]) -> Metrics:
    """The totals count rows by the model's labels, since the sources' own classes differ."""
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
    training, validation, *tests = (
        label_counts(splits.truth(table), splits.classes) for table in splits.tables
    )
    authored = {name: part.facts for name, part in parts.items() if part.facts["authors"]}
    return {
        "training": training,
        "validation": validation,
        "test": dict(zip(splits.tests, tests, strict=True)),
        "dropped": _add_up(+part.dropped for part in parts.values()),
        "rows_with_a_twin": sum(part.facts["rows_with_a_twin"] for part in parts.values()),
        "by_author": bool(authored) and all(facts["by_author"] for facts in authored.values()),
        "authors": {
            f"{label} of {name}": statistics
            for name, facts in authored.items()
            for label, statistics in facts["authors"].items()
        },
        "sources": by_source,
    }
