"""Take one set through the main pipeline's first stages, with folds in place of its split."""

from pathlib import Path

from longtail.core.files import write_json
from longtail.core.params import Params, Seed
from longtail.core.splits import Splits
from stages import fetch, hydrate, normalise, vocabulary
from stages.stage import run
from studies.long_tail.folds import with_folds


def main(params: Params, out: Path, name: str) -> None:
    params.set("data.name", name)
    folder = out / "data/sets" / name
    fetch.main(params, folder)
    hydrate.main(params, folder)
    folded, account = with_folds(
        Splits.load(folder / "data/hydrated"),
        params.get("study.folds", int),
        params.get("split.seed", Seed),
    )
    folded.save(folder / "data/splits")
    write_json(folder / "metrics/folds.json", account)
    normalise.main(params, folder)
    vocabulary.main(params, folder)


if __name__ == "__main__":
    run(main, "name")
