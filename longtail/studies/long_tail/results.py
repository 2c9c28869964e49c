"""One set's tweets beside every cell's held-out answers."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from longtail.analysis import metrics
from longtail.analysis.bootstrap import Estimate, bootstrap
from longtail.analysis.headlines import HEADLINES, headline
from longtail.corpora.splits import Splits
from longtail.reporting.tables import Spread
from longtail.studies.settings import LongTailStudy

NEW_NETWORKS = ("cnn_gru", "cnn_scnn")  # the paper's own; every other architecture is a baseline
PLAIN_CNN = "cnn"
# The paper's tables give micro F1 first.
SCORES = {key: HEADLINES[key].title for key in ("micro_f1", *HEADLINES)}


@dataclass(frozen=True)
class Answers:
    folds: np.ndarray
    predicted: np.ndarray


@dataclass(frozen=True)
class SetResults:
    name: str
    classes: list[str]
    hate: list[int]
    tweets: pa.Table  # id, text, label, uniqueness and bin
    cells: dict[tuple[str, str], Answers]  # by architecture and variant

    @classmethod
    def load(cls, data: Path, study: LongTailStudy, name: str) -> Self:
        whole = Splits.load(data / f"sets/{name}/data/splits")
        scored = Splits.load(data / f"sets/{name}/data/uniqueness").training
        cells = {}
        for cell in study.cells():
            if cell.set == name:
                table = pq.ParquetFile(data / f"cells/{cell.name}.parquet").read()
                cells[cell.arch, cell.variant] = Answers(*(c.to_numpy() for c in table.columns))
        hate = [whole.classes.index(name) for name in whole.hate_classes]
        tweets = scored.add_column(1, "text", whole.training["text"])
        return cls(name, whole.classes, hate, tweets, cells)

    @property
    def true(self) -> np.ndarray:
        return self.tweets["label"].to_numpy()

    def majority(self) -> Answers:
        """Always answering the commonest class, in the folds of the matrix."""
        folds = next(iter(self.cells.values())).folds
        return Answers(folds, np.full_like(self.true, np.bincount(self.true).argmax()))

    def spread(self, answers: Answers, score: Callable[[np.ndarray], float]) -> Spread:
        """A score of the confusion matrix, over all held-out tweets and from fold to fold."""
        held_out = (answers.folds == fold for fold in np.unique(answers.folds))
        matrices = [
            metrics.confusion(self.true[rows], answers.predicted[rows], len(self.classes))
            for rows in held_out
        ]
        by_fold = list(map(score, matrices))
        return Spread(float(score(np.sum(matrices, axis=0))), float(np.std(by_fold, ddof=1)))

    def headline(self, answers: Answers, score: str) -> Spread:
        return self.spread(answers, lambda matrix: headline(matrix, self.hate)[score])

    def of_class(self, answers: Answers, measure: str, label: int) -> Spread:
        return self.spread(answers, lambda matrix: metrics.per_class(matrix)[measure][label])

    def paired(self, cells: Mapping[str, tuple[str, str]]) -> dict[str, dict[str, Estimate]]:
        predictions = {name: self.cells[key].predicted for name, key in cells.items()}
        return bootstrap(self.true, predictions, len(self.classes), self.hate)

    def hate_found(self, arch: str, variant: str) -> np.ndarray:
        """Which tweets are hateful and were given their own class."""
        return np.isin(self.true, self.hate) & (self.cells[arch, variant].predicted == self.true)


def always_wrong(results: SetResults, archs: Sequence[str], sources: Sequence[str]) -> pa.Table:
    """The tweets that every model gets wrong, with their class, uniqueness and each answer."""
    answers = {f"{a}-{s}": results.cells[a, s].predicted for s in sources for a in archs}
    tweets, names = results.tweets, np.array(results.classes)
    columns = {
        "set": [results.name] * len(tweets),
        "id": tweets["id"],
        "text": tweets["text"],
        "label": names[results.true],
        "uniqueness": pa.array(tweets["uniqueness"].to_numpy().round(3), from_pandas=True),
        **{model: names[predicted] for model, predicted in answers.items()},
    }
    return pa.table(columns).filter(
        np.all(np.array(list(answers.values())) != results.true, axis=0)
    )
