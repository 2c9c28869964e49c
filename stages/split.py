"""Draw the training, validation and test sets."""

from pathlib import Path

from longtail.corpora.catalogue import DATA_SETS
from longtail.corpora.split_settings import SplitSettings
from longtail.corpora.splits import Splits
from longtail.corpora.splitting import draw_split
from longtail.runtime.outputs import write_json
from longtail.runtime.params import Params
from stages.stage import run


def main(params: Params, out: Path) -> None:
    whole = Splits.load(out / "data/hydrated")
    settings = params.get("split", SplitSettings)
    splits, metrics = draw_split(whole, settings, growing=whole.name not in DATA_SETS)
    splits.save(out / "data/splits")
    write_json(out / "metrics/split.json", metrics)


if __name__ == "__main__":
    run(main)
