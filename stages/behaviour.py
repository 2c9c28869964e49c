"""Put every model through the behavioural tests."""

from pathlib import Path

from longtail.core.files import read_json, write_json
from longtail.core.params import Params
from longtail.evaluation.behaviour.findings import findings_of_labels, headlines
from longtail.evaluation.behaviour.probes import Probe, Suite
from longtail.evaluation.metrics import EvaluateSettings
from longtail.models.folder import read_description, trained_roles
from longtail.models.model import Model
from longtail.models.registry import ScoringSettings
from stages.stage import run


def main(params: Params, out: Path) -> None:
    settings, notes = params.get("predict", ScoringSettings), read_json(out / "data/probes.json")
    suite = Suite([Probe(*row) for row in notes.pop("probes")], **notes)
    roles, found = trained_roles(out / "models"), {}
    for path in params.get("evaluate", EvaluateSettings).own_paths():
        roles["reference"] = path
    for role, path in roles.items() if suite.probes else ():
        if role == "reference":
            model = Model.load(path, **settings.model_dump())
            labels = model.predict(probe.text for probe in suite.probes).tolist()
        else:
            labels = read_json(out / "data/probabilities" / role / "probes.json")
        found[role] = findings_of_labels(suite, labels, read_description(path).hate_classes)
    write_json(out / "metrics/behaviour_details.json", notes | {"models": found})
    write_json(
        out / "metrics/behaviour.json", {role: headlines(own) for role, own in found.items()}
    )


if __name__ == "__main__":
    run(main)
