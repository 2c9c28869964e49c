"""Sample the pool, if `train.threshold` is set by the share of it that is flagged."""

from pathlib import Path

from longtail.core.files import write_json
from longtail.core.params import Params, Seed
from longtail.datasets.pool import check_traffic, sample_traffic, wants_traffic
from stages.stage import run


def main(params: Params, out: Path) -> None:
    check_traffic(params)
    texts = []  # the same for every pool, so that a new one repackages nothing
    if wants_traffic(params):
        texts = sample_traffic(out / "data/pool", params.get("seed", Seed))
    write_json(out / "data/traffic.json", texts)


if __name__ == "__main__":
    run(main)
