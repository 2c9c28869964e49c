"""Loading each source of a combined set, in its own classes."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import Any, Self

from longtail.corpora import seen_hashes
from longtail.corpora.catalogue import DATA_SETS
from longtail.corpora.classes import label_key
from longtail.corpora.combined.schemes import source_scheme
from longtail.corpora.combined.source_settings import SourceSettings
from longtail.corpora.data_settings import CUSTOM, DataSettings
from longtail.corpora.gold import build_gold
from longtail.corpora.hydration.settings import Sources
from longtail.corpora.listed_parts import TRAINING, Listed, read_parts
from longtail.corpora.splits import Splits
from longtail.corpora.suites import SUITES, suite_keys
from longtail.runtime.errors import LongtailError
from longtail.runtime.outputs import atomic_folder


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
                seen_hashes.save_keys(folder / f"{name}.txt", keys)

    @classmethod
    def load(cls, folder: Path, names: Iterable[str]) -> Self:
        files = {name: folder / f"{name}.txt" for name in SUITES}
        return cls(
            {name: Splits.load(folder / "sources" / name) for name in names},
            {name: set(seen_hashes.read_hashes(f)) for name, f in files.items() if f.exists()},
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
            listed[name] = read_parts(_settings_of(name, data, source.allows), raw, source.layout())
        if source.path:
            _check_labels(name, source, listed[name])
    for name, parts in listed.items():
        only_ids = name in DATA_SETS and not DATA_SETS[name].has_text
        remedy = f". To do without this source, pass -S data.sources.{name}=null"
        with blaming(name, remedy if only_ids else ""):
            # A catalogue set may lack one of its classes, as `both`, and has no rows of a subclass.
            found = {label_key(t.label) for files in parts.values() for t in chain(*files)}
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
        }
    )


def _check_labels(name: str, source: SourceSettings, listed: Listed) -> None:
    named = {label_key(label): label for label in source.allows}
    found = {
        part: Counter(tweet.label for tweet in chain(*files) if tweet.label)
        for part, files in listed.items()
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
