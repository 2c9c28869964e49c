"""Collect the texts of the behavioural tests."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

import pyarrow as pa

from longtail.analysis.settings import EvaluateSettings
from longtail.behaviour.probe_sets import build_probe_sets
from longtail.behaviour.settings import BehaviourSettings
from longtail.corpora import seen_hashes
from longtail.corpora.data_settings import DataSettings
from longtail.corpora.downloads import FetchSettings
from longtail.corpora.hydration.settings import HydrateSettings
from longtail.corpora.near_duplicates import near_duplicate_key
from longtail.corpora.splits import Splits
from longtail.runtime.outputs import write_json
from longtail.runtime.params import Params
from longtail.shards import read_shards
from stages.stage import run


def main(params: Params, out: Path) -> None:
    fetch, splits = params.get("fetch", FetchSettings), Splits.load(out / "data/splits")
    reference = params.get("evaluate", EvaluateSettings).own_paths()

    def seen(tables: Iterable[pa.Table], file: str) -> Iterator[bytes]:
        yield from (
            near_duplicate_key(text) for table in tables for text in table["text"].to_pylist()
        )
        for folder in (*reference, out / "data/inputs/start"):
            yield from seen_hashes.read_hashes(folder / file)

    suite = build_probe_sets(
        params.get("behaviour", BehaviourSettings),
        splits,
        {
            "met_in_training": seen([splits.training, splits.validation], seen_hashes.GOLD),
            "met_in_the_pool": seen(read_shards(out / "data/pool", ["text"]), seen_hashes.POOL),
        },
        fetch.mirror_folders(),
        # A test is no reason to buy tweets.
        replace(params.get("hydrate", HydrateSettings).sources(fetch, 0), max_posts=0),
        params.get("data", DataSettings).language,
    )
    write_json(out / "data/probes.json", vars(suite))


if __name__ == "__main__":
    run(main)
