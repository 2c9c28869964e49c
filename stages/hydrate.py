"""Read the labelled rows, and find the text of those that are published as IDs."""

from pathlib import Path

from longtail.core.files import write_json
from longtail.core.params import Params
from longtail.datasets.downloads import FetchSettings
from longtail.datasets.hydration.settings import HydrateSettings
from longtail.datasets.joining import load_sources
from longtail.datasets.settings import DataSettings
from stages.stage import run


def main(params: Params, out: Path) -> None:
    settings = params.get("hydrate", HydrateSettings)
    data = params.get("data", DataSettings)
    data.check_trainable()
    gold, metrics = load_sources(
        data,
        out / "data/raw/gold",
        settings.sources(params.get("fetch", FetchSettings)),
        settings.min_coverage,
    )
    gold.save(out / "data/hydrated")
    write_json(out / "metrics/hydrate.json", metrics)


if __name__ == "__main__":
    run(main)
