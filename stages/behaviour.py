"""Put every model through the behavioural tests."""

from pathlib import Path

from longtail.analysis.settings import EvaluateSettings
from longtail.behaviour.findings import findings_of_labels, headlines
from longtail.behaviour.probe import Probe
from longtail.behaviour.suite import Suite
from longtail.packaging.saved_probabilities import CachingModel
from longtail.runtime.outputs import read_json, write_json
from longtail.runtime.params import Params
from longtail.scoring.folder import trained_roles
from longtail.scoring.settings import ScoringSettings
from stages.stage import run


def main(params: Params, out: Path) -> None:
    settings, notes = params.get("predict", ScoringSettings), read_json(out / "data/probes.json")
    suite = Suite([Probe(*row) for row in notes.pop("probes")], **notes)
    roles, found = trained_roles(out / "models"), {}
    for path in params.get("evaluate", EvaluateSettings).own_paths():
        roles["reference"] = path
    for role, path in roles.items() if suite.probes else ():
        model = CachingModel.resume(
            path, out / "data/probabilities" / role, **settings.model_dump()
        )
        labels = model.predict(probe.text for probe in suite.probes).tolist()
        found[role] = findings_of_labels(suite, labels, model.description.hate_classes)
    write_json(out / "metrics/behaviour_details.json", notes | {"models": found})
    write_json(
        out / "metrics/behaviour.json", {role: headlines(own) for role, own in found.items()}
    )


if __name__ == "__main__":
    run(main)
