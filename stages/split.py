"""Draw the training, validation and test sets."""

from pathlib import Path

from longtail.corpora.catalogue import DATA_SETS
from longtail.corpora.combined.joining import split_sources
from longtail.corpora.combined.loading import LoadedSources
from longtail.corpora.data_settings import DataSettings
from longtail.corpora.label_schemes import COMBINED
from longtail.corpora.split_settings import SplitSettings
from longtail.corpora.splits import Splits
from longtail.corpora.splitting import draw_split
from longtail.runtime.outputs import write_json
from longtail.runtime.params import Params
from stages.stage import run


def main(params: Params, out: Path) -> None:
    settings, data = params.get("split", SplitSettings), params.get("data", DataSettings)
    if data.name == COMBINED:
        loaded = LoadedSources.load(out / "data/hydrated", data.sources)
        combined = split_sources(loaded, data.sources, settings)
        combined.save(out / "data/splits")
        metrics = combined.metrics
    else:
        whole = Splits.load(out / "data/hydrated")
        splits, metrics = draw_split(whole, settings, growing=whole.name not in DATA_SETS)
        splits.save(out / "data/splits")
    write_json(out / "metrics/split.json", metrics)


if __name__ == "__main__":
    run(main)
