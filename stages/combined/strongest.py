"""Train the strongest recipe's teacher or student, and put it through every test."""

from pathlib import Path

from longtail.behaviour.findings import findings_of_labels
from longtail.behaviour.probe import Probe
from longtail.behaviour.suite import Suite
from longtail.packaging.saved_probabilities import CachingModel
from longtail.runtime.outputs import read_json
from longtail.runtime.params import Params
from longtail.scoring.folder import TRAINING_RECORD
from longtail.studies.combined.measuring import behaviour_figures, score_set
from longtail.studies.combined.work import link
from stages.combined.training import Training
from stages.combined.unit import Unit
from stages.stage import run


def main(params: Params, out: Path, role: str) -> None:
    unit = Unit(out, f"strongest-{role}")
    training = Training(unit, probes := unit.probes())
    folder, splits = training.final_model(), training.splits
    link(out / "models" / role, folder / "model")
    model = CachingModel.resume(folder / "model", folder / "probabilities", **training.scoring)
    notes = read_json(probes)
    suite = Suite([Probe(*row) for row in notes.pop("probes")], **notes)
    labels = model.predict(probe.text for probe in suite.probes).tolist()
    unit.finish(
        {
            "training": read_json(folder / "model" / TRAINING_RECORD),
            "behaviour": behaviour_figures(findings_of_labels(suite, labels, splits.hate_classes)),
            "unavailable": suite.unavailable,
            "sets": {t: score_set(model, own, splits.scheme(t)) for t, own in splits.tests.items()},
        }
    )


if __name__ == "__main__":
    run(main, "role")
