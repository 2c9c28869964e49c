"""Cut the unlabelled tweets into shards."""

from pathlib import Path

from longtail.core.errors import LongtailError
from longtail.core.files import read_json, write_json
from longtail.core.params import Params, Seed
from longtail.core.splits import Splits
from longtail.datasets.downloads import LEFT_OUT, SUITES, FetchSettings, drop_reasons, suite_keys
from longtail.datasets.hydration.lookup import describe
from longtail.datasets.hydration.settings import HydrateSettings
from longtail.datasets.pool import build_pool, pool_tweets
from longtail.datasets.settings import PoolSettings
from longtail.text.duplicates import read_hashes
from stages.stage import run


def main(params: Params, out: Path) -> None:
    gold = Splits.load(out / "data/splits")
    pool = params.get("pool", PoolSettings).resolved(gold.name)
    assert pool.limit != "auto"
    # The labelled set and the pool share the budget in hydrate.max_posts.
    asked = read_json(out / "metrics/hydrate.json").get("asked", 0)
    hydrate = params.get("hydrate", HydrateSettings)
    sources = hydrate.sources(params.get("fetch", FetchSettings), asked)
    suites = suite_keys(out / "data/raw/pool") if pool.bars_suites(gold.name) else {}
    left_out = set(read_hashes(out / "data/splits" / LEFT_OUT))
    metrics = build_pool(
        pool_tweets(pool, out / "data/raw/pool", sources),
        gold,
        out / "data/pool",
        limit=pool.limit,
        shard_size=pool.shard_size,
        seed=params.get("seed", Seed),
        barred={"twin_of_left_out_source": left_out, **drop_reasons(suites)},
    )
    if pool.bars_suites(gold.name):
        metrics["unchecked_suites"] = [name for name in SUITES if name not in suites]
    if pool.name != "none" and not metrics["kept"]:
        raise LongtailError(
            f"the pool has no tweet left of {metrics['read']:,} ({describe(metrics['dropped'])}); "
            "add other tweets, name archives for its IDs in hydrate.archives, or set pool.name "
            "to none"
        )
    write_json(out / "metrics/pool.json", metrics)


if __name__ == "__main__":
    run(main)
