"""Read the labelled rows, and find the text of those that are published as IDs."""

from pathlib import Path

from longtail.corpora.combined.loading import load_sources
from longtail.corpora.data_settings import DataSettings
from longtail.corpora.downloads import FetchSettings
from longtail.corpora.gold import load_gold
from longtail.corpora.hydration.settings import HydrateSettings
from longtail.corpora.label_schemes import COMBINED
from longtail.runtime.outputs import write_json
from longtail.runtime.params import Params
from stages.stage import run


def main(params: Params, out: Path) -> None:
    settings = params.get("hydrate", HydrateSettings)
    data = params.get("data", DataSettings)
    data.check_trainable()
    gold, metrics = (load_sources if data.name == COMBINED else load_gold)(
        data,
        out / "data/raw/gold",
        settings.sources(params.get("fetch", FetchSettings)),
        settings.min_coverage,
    )
    gold.save(out / "data/hydrated")
    write_json(out / "metrics/hydrate.json", metrics)


if __name__ == "__main__":
    run(main)
