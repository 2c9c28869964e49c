"""Collect the texts of the behavioural tests."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

import pyarrow as pa

from longtail.core.files import write_json
from longtail.core.params import Params
from longtail.core.shards import read_shards
from longtail.core.splits import Splits
from longtail.datasets.downloads import FetchSettings
from longtail.datasets.hydration.settings import HydrateSettings
from longtail.datasets.settings import DataSettings
from longtail.evaluation.behaviour.probes import BehaviourSettings, build_probe_sets
from longtail.evaluation.labelled_posts import check_fair_test
from longtail.evaluation.metrics import EvaluateSettings
from longtail.text import duplicates
from longtail.text.duplicates import near_duplicate_key
from stages.stage import run


def main(params: Params, out: Path) -> None:
    fetch, splits = params.get("fetch", FetchSettings), Splits.load(out / "data/splits")
    reference = params.get("evaluate", EvaluateSettings).own_paths()
    for folder in reference:  # this is the first stage to have both, and it comes before training
        check_fair_test(folder, splits, "evaluate.reference")

    def seen(tables: Iterable[pa.Table], file: str) -> Iterator[bytes]:
        yield from (
            near_duplicate_key(text) for table in tables for text in table["text"].to_pylist()
        )
        for folder in (*reference, out / "data/inputs/start"):
            yield from duplicates.read_hashes(folder / file)

    suite = build_probe_sets(
        params.get("behaviour", BehaviourSettings),
        splits,
        {
            "met_in_training": seen([splits.training, splits.validation], duplicates.GOLD),
            "met_in_the_pool": seen(read_shards(out / "data/pool", ["text"]), duplicates.POOL),
        },
        fetch.mirror_folders(),
        # A test is no reason to buy tweets.
        replace(params.get("hydrate", HydrateSettings).sources(fetch, 0), max_posts=0),
        params.get("data", DataSettings).languages,
    )
    write_json(out / "data/probes.json", vars(suite))


if __name__ == "__main__":
    run(main)
