"""Draw the training, validation and test sets."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from longtail.core.files import atomic_folder, write_json
from longtail.core.params import Params
from longtail.core.splits import Splits
from longtail.datasets.downloads import LEFT_OUT
from longtail.datasets.joining import LoadedSources, split_sources
from longtail.datasets.settings import DataSettings, SplitSettings
from longtail.datasets.split import part_counts, unseen_tests
from longtail.text.duplicates import save_keys
from stages.stage import run


def fairly_tested(splits: Splits, start: Path, metrics: dict[str, Any]) -> Splits:
    """Leave out the test posts that the model in `start` learnt from, and count them."""
    if not start.is_dir():
        return splits
    tests = unseen_tests(splits, start)
    if count := sum(len(splits.tests[name]) - len(table) for name, table in tests.items()):
        metrics["dropped"]["seen_by_starting_model"] = count
        for name, table in tests.items():
            metrics["test"][name] = part_counts(table, splits)
    return replace(splits, tests=tests)


def main(params: Params, out: Path) -> None:
    settings, data = params.get("split", SplitSettings), params.get("data", DataSettings)
    loaded = LoadedSources.load(out / "data/hydrated", data)
    splits, metrics = split_sources(loaded, settings)
    with atomic_folder(out / "data/splits") as folder:
        fairly_tested(splits, out / "data/inputs/start", metrics).save(folder)
        save_keys(folder / LEFT_OUT, loaded.left_out)
    write_json(out / "metrics/split.json", metrics)


if __name__ == "__main__":
    run(main)
