"""Add a column to every split for each normalising profile."""

from pathlib import Path

from longtail.core.params import Params
from longtail.core.splits import Splits
from longtail.text.profiles import PROFILES, with_profiles
from stages.stage import run


def main(params: Params, out: Path) -> None:
    splits = Splits.load(out / "data/splits")
    with_profiles(splits, PROFILES).save(out / "data/normalised")


if __name__ == "__main__":
    run(main)
