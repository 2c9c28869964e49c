"""Give each tweet of one set its fold."""

from pathlib import Path

from longtail.corpora.splits import Splits
from longtail.runtime.outputs import write_json
from longtail.runtime.params import Params
from longtail.studies.folds import with_folds
from stages.stage import run


def main(params: Params, out: Path) -> None:
    whole = Splits.load(out / "data/hydrated")
    folded, account = with_folds(
        whole, params.get("folds.count", int), params.get("folds.seed", int)
    )
    folded.save(out / "data/splits")
    write_json(out / "metrics/folds.json", account)


if __name__ == "__main__":
    run(main)
