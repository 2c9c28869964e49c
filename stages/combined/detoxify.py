"""Score one test set or behavioural test with Detoxify's model."""

from pathlib import Path
from typing import Any

import numpy as np

from longtail.behaviour.findings import findings
from longtail.behaviour.probe import Probe
from longtail.behaviour.probe_sets import CHECKS
from longtail.corpora.combined.schemes import VALIDATION_SUFFIX
from longtail.corpora.splits import Splits
from longtail.runtime.console import log
from longtail.runtime.errors import LongtailError, not_allowed
from longtail.runtime.outputs import read_json
from longtail.runtime.params import Params
from longtail.scoring.settings import ScoringSettings
from longtail.studies.combined.detoxify import DetoxifyModel
from longtail.studies.combined.measuring import behaviour_figures, summary
from longtail.studies.combined.row_scores import RowScores
from stages.combined.unit import Unit
from stages.stage import run


def score_probes(model: DetoxifyModel, path: Path) -> dict[str, Any]:
    suite = read_json(path)
    probes = [Probe(*row) for row in suite["probes"]]
    flags = (model.log_odds([p.text for p in probes])["toxic"] > 0).tolist() if probes else []
    found = findings(list(zip(probes, flags, strict=True)))
    return {"behaviour": behaviour_figures(found), "unavailable": suite["unavailable"]}


def score_tests(model: DetoxifyModel, splits: Splits, name: str) -> dict[str, Any]:
    """The test set, and its validation part too if it is left out."""
    if name not in splits.tests:
        raise not_allowed("study.detoxify.sets", name, [*splits.tests, *CHECKS])
    sets = {}
    for test in filter(splits.tests.__contains__, (name + VALIDATION_SUFFIX, name)):
        texts = splits.tests[test]["text"].to_pylist()
        hateful = np.isin(splits.tests[test]["label"].to_numpy(), splits.scheme(test).hate)
        found = model.log_odds(texts)
        sets[test] = summary(RowScores.of(texts, hateful, found["toxic"] > 0, found))
    return {"sets": sets}


def main(params: Params, out: Path, name: str) -> None:
    unit = Unit(out, f"detoxify-{name}")
    scoring = unit.params.get("predict", ScoringSettings).model_dump()
    try:
        model = DetoxifyModel(unit.params.get("unit.detoxify", str), **scoring)
    except LongtailError as error:
        log.warning("warning: %s. Then run this stage again with --force", error)
        unit.finish({"unavailable": ["Detoxify's model"]})
        return
    if name in CHECKS:
        unit.finish(score_probes(model, unit.probes()))
    else:
        unit.finish(score_tests(model, Splits.load(unit.data() / "splits"), name))


if __name__ == "__main__":
    run(main, "name")
