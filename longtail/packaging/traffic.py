"""The sample of the pool that stands for real traffic when a threshold is set by its flag rate."""

from pathlib import Path

import numpy as np

from longtail.corpora.pool_settings import PoolSettings
from longtail.runtime.errors import LongtailError
from longtail.runtime.outputs import read_json
from longtail.runtime.params import Params
from longtail.shards import read_manifest, read_shards

FLAG_RATE = "flag_rate"  # the value of train.threshold
SAMPLE_SIZE = 20_000  # at a flag rate of 1%, the rate on the whole pool is then within about 0.14%


def wants_traffic(params: Params) -> bool:
    return params.get("train.threshold", object) == FLAG_RATE


def check_traffic(params: Params) -> None:
    """Refuse a flag rate where there is no pool to measure it on."""
    if wants_traffic(params) and params.get("pool", PoolSettings).name == "none":
        raise LongtailError(
            "train.threshold is flag_rate, which is measured on the pool, but pool.name is none; "
            "name a pool, and set student.train to false if you want no student"
        )


def sample_traffic(pool: Path, seed: int, size: int = SAMPLE_SIZE) -> list[str]:
    """A uniform sample of the pool's texts, read one shard at a time."""
    total = read_manifest(pool)["rows"]
    rows = np.sort(np.random.default_rng(seed).choice(total, min(size, total), replace=False))
    texts: list[str] = []
    for shard in read_shards(pool, ["text"]):
        texts += shard["text"].take(rows[(rows >= 0) & (rows < len(shard))]).to_pylist()
        rows -= len(shard)
    return texts


def read_traffic(path: Path) -> list[str]:
    """What the `traffic` stage wrote. A pipeline without that stage has no sample."""
    return read_json(path) if path.exists() else []
