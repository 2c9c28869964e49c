"""Splitting one source, and giving its rows the labels and allowances of its scheme."""

from collections import Counter
from dataclasses import dataclass, replace
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from longtail.corpora.catalogue import DATA_SETS
from longtail.corpora.combined.schemes import class_allowances, source_scheme
from longtail.corpora.combined.source_settings import SourceSettings
from longtail.corpora.gold import COLUMNS
from longtail.corpora.label_schemes import COMBINED_CLASSES, LabelScheme
from longtail.corpora.repeated_texts import distinct_rows
from longtail.corpora.split_settings import SplitSettings
from longtail.corpora.splits import Splits
from longtail.corpora.splitting import draw_split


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
