"""Read the labelled rows, and find the text of those that are published as IDs."""

from pathlib import Path

from longtail.corpora.data_settings import DataSettings
from longtail.corpora.downloads import FetchSettings
from longtail.corpora.gold import load_gold
from longtail.corpora.hydration.settings import HydrateSettings
from longtail.runtime.outputs import write_json
from longtail.runtime.params import Params
from stages.stage import run


def main(params: Params, out: Path) -> None:
    settings = params.get("hydrate", HydrateSettings)
    gold, metrics = load_gold(
        params.get("data", DataSettings),
        out / "data/raw/gold",
        settings.sources(params.get("fetch", FetchSettings)),
        settings.min_coverage,
    )
    gold.save(out / "data/hydrated")
    write_json(out / "metrics/hydrate.json", metrics)


if __name__ == "__main__":
    run(main)
