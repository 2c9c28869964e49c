"""Show what each flag rate would do to a combined run's teacher, without reading any test set.

python -m benchmarks.flag_rates detector/run ORDINARY_TWEETS 0.01 0.02 0.04
"""

import argparse
from pathlib import Path

import numpy as np

import longtail
from benchmarks.tweets import distinct_texts
from longtail.core.console import reporting_errors
from longtail.core.errors import LongtailError
from longtail.core.labels import COMBINED_CLASSES
from longtail.core.metrics import confusion, macro_f1
from longtail.core.splits import Splits
from longtail.datasets.pool import read_traffic
from longtail.evaluation.thresholds import FlagRate, choose_combined_thresholds
from longtail.reports.document import markdown_table

_HATE = COMBINED_CLASSES.index("hate")


def source_scores(splits: Splits, found: np.ndarray, decided: np.ndarray) -> dict[str, float]:
    """Each source's macro F1 on its validation rows, in its own classes."""
    sources, true = splits.sources(splits.validation), splits.validation["label"].to_numpy()
    scores = {}
    for name in dict.fromkeys(sources):
        scheme, rows = splits.scheme(name), sources == name
        labels = scheme.labels(decided[rows], found[rows])
        scores[name] = macro_f1(confusion(true[rows], labels, len(scheme.classes)))
    return scores


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", type=Path)
    parser.add_argument("ordinary", type=Path, help="a file of posts that should not be flagged")
    parser.add_argument("rates", type=float, nargs="+")
    arguments = parser.parse_args()
    if not (traffic := read_traffic(arguments.run / "data/traffic.json")):
        raise LongtailError(f"{arguments.run} must be a run in which train.threshold is flag_rate")
    model = longtail.load(arguments.run / "models/teacher")
    splits = Splits.load(arguments.run / "data/splits")
    pool, ordinary, found = map(
        model.predict_proba,
        (traffic, distinct_texts([arguments.ordinary]), splits.validation["text"].to_pylist()),
    )
    rows = []
    for rate in arguments.rates:
        thresholds = choose_combined_thresholds(found, splits, FlagRate(rate, pool))
        decide = model.description.model_copy(update={"thresholds": thresholds}).decide
        scores = source_scores(splits, found, decide(found))
        flagged = np.mean(decide(ordinary) == _HATE)
        rows.append([f"{rate:g}", f"{flagged:.2%}", np.mean([*scores.values()]), *scores.values()])
    print(markdown_table(["Flag rate", "Ordinary posts flagged", "Mean macro F1", *scores], rows))


if __name__ == "__main__":
    with reporting_errors():
        main()
