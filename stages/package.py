"""Calibrate one role's weights, choose its thresholds, and write its folder and card."""

import shutil
from pathlib import Path

from longtail.core.files import atomic_folder, write_text
from longtail.core.params import Params
from longtail.core.splits import Splits
from longtail.datasets.pool import read_traffic
from longtail.models.folder import scoring_fingerprint
from longtail.models.registry import ScoringSettings
from longtail.training.fit import RECORD, taught_splits
from longtail.training.recipe import role_recipe
from stages.stage import if_present, run, sharing_the_baseline


def main(params: Params, out: Path, role: str) -> None:
    weights, target = out / "data/weights" / role, out / "models" / role
    probabilities = out / "data/probabilities" / role
    if (weights / RECORD).exists():
        recipe = role_recipe(params, role)
        scoring = params.get("predict", ScoringSettings).model_dump()
        splits, probes, traffic = (
            out / "data" / n for n in ("splits", "probes.json", "traffic.json")
        )

        def package() -> None:
            from longtail.packaging import package_model  # slow to import, and often not needed

            package_model(
                recipe,
                Splits.load(splits),
                weights,
                target,
                probes=if_present(probes),
                traffic=read_traffic(traffic),
                probabilities=probabilities,
                taught=taught_splits(out / "data/pseudo_labels") if role == "student" else None,
                **scoring,
            )

        inputs, outputs = [weights, splits, probes, traffic], [target.parent, probabilities.parent]
        sharing_the_baseline(role, package, recipe.model_dump() | scoring, inputs, outputs)
        digest = scoring_fingerprint(target)
    else:  # a run without a student has only a note that says why
        for each in (target, probabilities):
            with atomic_folder(each) as folder:
                shutil.copyfile(weights / "README.txt", folder / "README.txt")
        digest = "none"
    write_text(out / "data/fingerprints" / role, digest)


if __name__ == "__main__":
    run(main, "role")
