"""Cut the unlabelled tweets into shards."""

from pathlib import Path

from longtail.corpora.pool import build_pool
from longtail.corpora.pool_sources import PoolSettings, pool_tweets
from longtail.corpora.splits import Splits
from longtail.runtime.errors import LongtailError
from longtail.runtime.outputs import write_json
from longtail.runtime.params import Params, Seed
from stages.stage import run


def main(params: Params, out: Path) -> None:
    gold = Splits.load(out / "data/splits")
    pool = params.get("pool", PoolSettings).resolved(gold.name)
    assert pool.limit != "auto"
    account = build_pool(
        pool_tweets(pool, out / "data/raw/pool"),
        gold,
        out / "data/pool",
        limit=pool.limit,
        shard_size=pool.shard_size,
        seed=params.get("seed", Seed),
    )
    if pool.name != "none" and not account["kept"]:
        raise LongtailError(
            f"the pool has no tweet left of {account['read']} once blanks and twins of the "
            "labelled set are gone; give it others, or set pool.name to none"
        )
    write_json(out / "metrics/pool.json", account)


if __name__ == "__main__":
    run(main)
