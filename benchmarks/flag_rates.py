"""Show what each flag rate would do to a combined run's teacher, without reading any test set.

python -m benchmarks.flag_rates detector ORDINARY_TWEETS 0.005 0.01 0.02

Each dialect's column is the share of Davidson's non-hateful validation tweets that is flagged.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
from dvc.api import DVCFileSystem

import longtail
from benchmarks.tweets import distinct_texts
from longtail.core.console import reporting_errors
from longtail.core.errors import LongtailError
from longtail.core.params import Params
from longtail.core.splits import Splits
from longtail.datasets.downloads import FetchSettings, locate, public_files
from longtail.datasets.pool import read_traffic
from longtail.evaluation.behaviour import perturbations
from longtail.evaluation.predictions import Predictions
from longtail.evaluation.thresholds import ThresholdTarget, choose_thresholds
from longtail.models.heads import Head
from longtail.reports.document import Grid, as_markdown


def source_scores(splits: Splits, head: Head, found: np.ndarray) -> dict[str, float]:
    """Each source's macro F1 on its validation rows, in its own classes."""
    return {
        name: Predictions.of_model(
            head, found[rows], splits, name, splits.validation.filter(rows)
        ).headlines()["macro_f1"]
        for name, _, rows in splits.by_source(splits.validation)
    }


def dialect_rows(splits: Splits) -> dict[str, np.ndarray]:
    """For each dialect, a mask of Davidson's non-hateful validation tweets that lean to it."""
    if "davidson" not in splits.sources(splits.validation):
        return {}
    mirrors = Params(Path("params.yaml")).get("fetch", FetchSettings).mirror_folders()
    files = (locate(public_files()[name], mirrors) for name in perturbations.FILES)
    table, model = splits.validation, perturbations.DialectModel.load(*files)
    texts = np.array(table["text"].to_pylist(), object)
    harmless = (splits.sources(table) == "davidson") & (splits.truth(table)[:, 0] == 0)
    leaning = model.leaning(list(texts[harmless])).items()
    return {name: harmless & np.isin(texts, own) for name, own in leaning if own}


def rates_table(run: Path, ordinary_file: Path, rates: list[float]) -> str:
    if not (traffic := read_traffic(run / "data/traffic.json")):
        raise LongtailError("name a run in which train.threshold is flag_rate")
    model = longtail.load(run / "models/teacher")
    splits = Splits.load(run / "data/splits")
    pool, ordinary, found = map(
        model.predict_proba,
        (traffic, distinct_texts([ordinary_file]), splits.validation["text"].to_pylist()),
    )
    rows, dialects = [], dialect_rows(splits)
    for rate in rates:
        thresholds = choose_thresholds(found, splits, ThresholdTarget("flag_rate", rate), pool)
        head = model.description.model_copy(update={"thresholds": thresholds})
        scores, flagged = source_scores(splits, head, found), head.flagged(ordinary).mean()
        shares = [f"{head.flagged(found[own]).mean():.1%}" for own in dialects.values()]
        rows.append(
            [f"{rate:g}", f"{flagged:.2%}", *shares, np.mean([*scores.values()]), *scores.values()]
        )
    header = ["Flag rate", "Ordinary posts flagged", *dialects, "Mean macro F1", *scores]
    return as_markdown([Grid(header, rows)])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("revision", help="a DVC experiment or a commit")
    parser.add_argument("ordinary", type=Path, help="a file of posts that should not be flagged")
    parser.add_argument("rates", type=float, nargs="+")
    arguments = parser.parse_args()
    files = DVCFileSystem(rev=arguments.revision)
    with tempfile.TemporaryDirectory() as run:
        for name in ("models/teacher", "data/splits", "data/traffic.json"):
            files.get(name, f"{run}/{name}", recursive=True)
        print(rates_table(Path(run), arguments.ordinary, arguments.rates))


if __name__ == "__main__":
    with reporting_errors():
        main()
