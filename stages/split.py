"""Draw the training, validation and test sets."""

from pathlib import Path

from longtail.corpora.splits import Splits
from longtail.corpora.splitting import SplitSettings, draw_split
from longtail.runtime.outputs import write_json
from longtail.runtime.params import Params
from stages.stage import run


def main(params: Params, out: Path) -> None:
    whole = Splits.load(out / "data/hydrated")
    splits, account = draw_split(whole, params.get("split", SplitSettings))
    splits.save(out / "data/splits")
    write_json(out / "metrics/split.json", account)


if __name__ == "__main__":
    run(main)
