"""Add a column to every split for each normalising profile."""

from pathlib import Path

import pyarrow as pa

from longtail.core.params import Params
from longtail.core.splits import Splits
from longtail.text.profiles import PROFILES, normaliser
from stages.stage import run


def with_profiles(table: pa.Table) -> pa.Table:
    texts = table["text"].to_pylist()
    for profile in PROFILES:
        table = table.append_column(profile, pa.array(map(normaliser(profile), texts), pa.string()))
    return table


def main(params: Params, out: Path) -> None:
    splits = Splits.load(out / "data/splits")
    splits.with_tables([with_profiles(t) for t in splits.tables]).save(out / "data/normalised")


if __name__ == "__main__":
    run(main)
