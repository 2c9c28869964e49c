"""Gather the texts on which each model's card measures its biases."""

from dataclasses import replace
from pathlib import Path

from longtail.behaviour.biases import CHECKS
from longtail.behaviour.probe_sets import build_probe_sets
from longtail.behaviour.settings import BehaviourSettings
from longtail.corpora.downloads import FetchSettings
from longtail.corpora.hydration.settings import HydrateSettings
from longtail.corpora.near_duplicates import near_duplicate_key
from longtail.corpora.splits import Splits
from longtail.runtime.outputs import write_json
from longtail.runtime.params import Params
from stages.stage import run


def main(params: Params, out: Path) -> None:
    fetch, splits = params.get("fetch", FetchSettings), Splits.load(out / "data/splits")
    settings = params.get("behaviour", BehaviourSettings)
    met = (
        near_duplicate_key(t)
        for side in (splits.training, splits.validation)
        for t in side["text"].to_pylist()
    )
    sources = replace(params.get("hydrate", HydrateSettings).sources(fetch, 0), max_posts=0)
    suite = build_probe_sets(
        settings, splits, {"met_in_training": met}, fetch.mirror_folders(), sources
    )
    # Training depends on this file, so it holds nothing of the pool, other checks or this machine.
    reasons = {check: suite.skipped[check] for check in CHECKS if check in suite.skipped}
    write_json(
        out / "data/bias_probes.json",
        {
            "probes": [probe for probe in suite.probes if probe.check in CHECKS],
            "skipped": reasons | dict.fromkeys(suite.unavailable, "its files could not be had"),
        },
    )


if __name__ == "__main__":
    run(main)
