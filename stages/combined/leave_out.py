"""Train one variant without one source, and score it on that source. No other test is scored."""

from pathlib import Path

from longtail.corpora.combined.schemes import VALIDATION_SUFFIX
from longtail.runtime.outputs import read_json
from longtail.runtime.params import Params
from longtail.scoring.folder import TRAINING_RECORD
from longtail.scoring.model import Model
from longtail.studies.combined.measuring import dressed_recall, score_set, score_sources
from stages.combined.training import Training
from stages.combined.unit import Unit
from stages.stage import run


def main(params: Params, out: Path, name: str) -> None:
    unit = Unit(out, name)
    left_out, training = unit.params.get("unit.left_out", str), Training(unit)
    folder, splits, method = training.final_model() / "model", training.splits, training.method
    model = Model.load(folder, **training.scoring)
    tests = (left_out + VALIDATION_SUFFIX, left_out)
    unit.finish(
        {
            "training": read_json(folder / TRAINING_RECORD),
            "sources": score_sources(model, splits),
            "dressing": dressed_recall(model, splits, method.dressed_source, method.dressed_posts),
            "sets": {t: score_set(model, splits.tests[t], splits.scheme(t)) for t in tests},
        }
    )


if __name__ == "__main__":
    run(main, "name")
