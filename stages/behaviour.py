"""Put every model through the behavioural tests."""

from pathlib import Path

from longtail.core.files import read_json, write_json
from longtail.core.params import Params
from longtail.evaluation.behaviour.findings import findings_of_labels, headlines
from longtail.evaluation.behaviour.probes import Probe, Suite
from longtail.evaluation.metrics import EvaluateSettings
from longtail.evaluation.saved_probabilities import CachingModel
from longtail.models.folder import trained_roles
from longtail.models.registry import ScoringSettings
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
