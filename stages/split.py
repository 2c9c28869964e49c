"""Draw the training, validation and test sets."""

from collections import Counter
from dataclasses import replace
from itertools import compress
from pathlib import Path
from typing import Any

from longtail.core.files import write_json
from longtail.core.labels import COMBINED
from longtail.core.params import Params
from longtail.core.splits import Splits
from longtail.datasets.catalogue import DATA_SETS
from longtail.datasets.combined import LoadedSources, split_sources
from longtail.datasets.settings import DataSettings, SplitSettings
from longtail.datasets.split import draw_split, unseen_tests
from stages.stage import run


def fairly_tested(splits: Splits, start: Path, metrics: dict[str, Any]) -> Splits:
    """Leave out the test posts that the model in `start` learnt from, and count them."""
    if not start.is_dir():
        return splits
    tests = unseen_tests(splits, start)
    if count := sum(len(splits.tests[name]) - len(table) for name, table in tests.items()):
        metrics["dropped"]["seen_by_starting_model"] = count
        for name, table in tests.items():
            kinds = Counter("_or_".join(compress(splits.classes, f)) for f in splits.allowed(table))
            metrics["test"][name] = {kind: kinds[kind] for kind in metrics["test"][name]}
    return replace(splits, tests=tests)


def main(params: Params, out: Path) -> None:
    settings, data = params.get("split", SplitSettings), params.get("data", DataSettings)
    start = out / "data/inputs/start"
    if data.name == COMBINED:
        loaded = LoadedSources.load(out / "data/hydrated", data.sources)
        combined = split_sources(loaded, data.sources, settings)
        metrics = combined.metrics
        splits = fairly_tested(combined.splits, start, metrics)
        replace(combined, splits=splits).save(out / "data/splits")
    else:
        whole = Splits.load(out / "data/hydrated")
        splits, metrics = draw_split(whole, settings, growing=whole.name not in DATA_SETS)
        fairly_tested(splits, start, metrics).save(out / "data/splits")
    write_json(out / "metrics/split.json", metrics)


if __name__ == "__main__":
    run(main)
