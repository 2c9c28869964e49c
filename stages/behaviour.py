"""Put every model through the behavioural tests."""

from pathlib import Path

import numpy as np

from longtail.analysis.settings import EvaluateSettings
from longtail.behaviour.findings import findings, headlines
from longtail.behaviour.probe import Probe
from longtail.runtime.outputs import read_json, write_json
from longtail.runtime.params import Params
from longtail.scoring.folder import trained_roles
from longtail.scoring.model import Model
from longtail.scoring.settings import ScoringSettings
from stages.stage import run


def main(params: Params, out: Path) -> None:
    settings, suite = params.get("predict", ScoringSettings), read_json(out / "data/probes.json")
    probes = [Probe(*row) for row in suite.pop("probes")]
    roles, found = trained_roles(out / "models"), {}
    for path in params.get("evaluate", EvaluateSettings).own_paths():
        roles["reference"] = path
    for role, path in roles.items() if probes else ():
        model = Model.load(path, device=settings.device, precision=settings.precision)
        labels = model.predict(probe.text for probe in probes)
        flagged = np.isin(labels, model.description.hate_classes).tolist()
        found[role] = findings(list(zip(probes, flagged, strict=True)))
    write_json(out / "metrics/behaviour_details.json", suite | {"models": found})
    write_json(
        out / "metrics/behaviour.json", {role: headlines(own) for role, own in found.items()}
    )


if __name__ == "__main__":
    run(main)
