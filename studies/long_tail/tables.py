"""The paper's tables and its Figure 6, and the three further checks."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, product
from pathlib import Path
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from longtail.core import metrics
from longtail.core.metrics import rounded
from longtail.core.params import Params
from longtail.core.splits import Splits
from longtail.evaluation.intervals import Estimate, bootstrap
from longtail.evaluation.metrics import (
    BINS,
    HEADLINES,
    KEY_RESULTS,
    count_by_bin,
    headline,
)
from longtail.evaluation.predictions import Predictions
from longtail.reports.document import Share, Spread, Table, share
from longtail.reports.plots import picture
from studies.long_tail.departures import departures
from studies.long_tail.settings import AUTHORS, ORDER, Cell, LongTailStudy, VectorsCheck
from studies.reports import INTERVALS

NEW_NETWORKS = ("cnn_gru", "cnn_scnn")  # the paper's own; every other architecture is a baseline
PLAIN_CNN = "cnn"
# The paper's tables give micro F1 first.
_SCORES = {key: HEADLINES[key].title for key in ("micro_f1", *HEADLINES)}
_MAJORITY = "always the majority"
_POOLED = "Scores are pooled over the held-out folds, ± the standard deviation of the folds' own."
_MEASURES = {"f1": "F1", "precision": "Precision", "recall": "Recall"}

_CHECK_NAMES = {
    ORDER: ("Word order", "As written", "Alphabetical"),
    AUTHORS: ("Authors", "Mixed", "Kept apart"),
}
_FEW_AUTHORS = (
    "Only pooled scores are given. Where one author wrote most of a class, one fold holds out most "
    "of it, and that fold's model has next to none to learn from: the class's F1 then measures "
    "scarcity as well as authorship. The interval takes tweets as independent, so it says nothing "
    "of other authors."
)
_SENSITIVITY = (
    "Sensitivity is the size of the change in a score, up or down. Below zero, the model is less "
    "sensitive than the baseline."
)

_ALL = "all"
_RANGES = {"u = 0": (0, 0), "u ≤ 0.2": (0, 0.2), "u ≥ 0.4": (0.4, 1)}
# The shares that the paper gives in its text, all for one set.
_QUOTED_SET = "wz_s_amt"
_QUOTED = {
    ("u = 0", _ALL): 0.30,
    ("u = 0", "racism"): 0.48,
    ("u = 0", "sexism"): 0.52,
    ("u ≤ 0.2", "racism"): 0.81,
    ("u ≤ 0.2", "sexism"): 0.76,
    ("u ≥ 0.4", "racism"): 0.03,
    ("u ≥ 0.4", "sexism"): 0.02,
    ("u ≥ 0.4", "neither"): 0.17,
}
_UNIQUENESS = (
    "u is the share of a tweet's distinct words that occur in its class alone. Tweets with no "
    "words are left out.",
    "Departures from the paper: simplemma's lemmas and scikit-learn's stop words; hashtags are "
    "segmented with other word statistics; sets published as IDs hold only the tweets that were "
    "found.",
)
_LISTED = (
    "Words are made of letters, and one is covered if the source lists it whole. Input tables and "
    "fastText also build vectors for words that they do not list."
)

_CONTROL = f"all that {PLAIN_CNN} misses"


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


def score_metrics(results: SetResults, archs: Sequence[str], source: str) -> dict[str, dict]:
    """What `dvc metrics` shows of one set."""
    commonest = int(np.bincount(results.true).argmax())
    truth = Predictions.of_classes(results.classes, results.hate, results.true, results.true)
    majority = truth.majority_scores(commonest)
    scores = {
        arch: {key: results.headline(results.cells[arch, source], key).value for key in _SCORES}
        for arch in archs
    }
    return {arch: rounded(headlines | majority) for arch, headlines in scores.items()}


def score_tables(
    sets: Sequence[SetResults], archs: Sequence[str], source: str, note: str
) -> Iterator[Table]:
    def models(results: SetResults) -> dict[str, Answers]:
        return {_MAJORITY: results.majority()} | {a: results.cells[a, source] for a in archs}

    yield Table(
        f"scores-{source}",
        f"Headline scores, with {source}",
        ["Set", "Model", *_SCORES.values()],
        [
            [results.name, model, *(results.headline(answers, score) for score in _SCORES)]
            for results in sets
            for model, answers in models(results).items()
        ],
        [_POOLED, note],
    )
    for measure, title in _MEASURES.items():
        rows = [
            [
                *(results.name, name, int(np.sum(results.true == label))),
                *(results.of_class(each, measure, label) for each in models(results).values()),
            ]
            for results in sets
            for label, name in enumerate(results.classes)
        ]
        yield Table(
            f"class_{measure}-{source}",
            f"{title} of each class, with {source}",
            ["Set", "Class", "Tweets", _MAJORITY, *archs],
            rows,
            [_POOLED, note],
        )
    if gains := [row for results in sets for row in _gains(results, archs, source)]:
        columns = ((f"Best in {each.name}", f"{each.title} gain") for each in KEY_RESULTS.values())
        yield Table(
            f"gains-{source}",
            f"The paper's networks less the best baseline, with {source}",
            ["Set", "Model", *chain.from_iterable(columns)],
            gains,
            [INTERVALS, note],
        )


def _gains(results: SetResults, archs: Sequence[str], source: str) -> Iterator[list[object]]:
    baselines = [arch for arch in archs if arch not in NEW_NETWORKS]
    if not 0 < len(baselines) < len(archs):
        return
    scores = results.paired({arch: (arch, source) for arch in archs})
    for arch in filter(NEW_NETWORKS.__contains__, archs):
        row: list[object] = [results.name, arch]
        for score in KEY_RESULTS:
            values = {name: scores[name][score].value for name in baselines}
            best = max(values, key=values.__getitem__)
            row += [best, scores[arch][score] - scores[best][score]]
        yield row


def check_tables(
    params: Params, study: LongTailStudy, sets: Mapping[str, SetResults]
) -> Iterator[Table]:
    control = study.vectors[0]
    for name, check in study.checks:
        if not check.architectures:
            continue
        variant = check.vectors if isinstance(check, VectorsCheck) else name
        title, before, after = _CHECK_NAMES.get(name, ("Vectors", control, variant))
        cells = [
            Cell(set=check.set, arch=arch, variant=each)
            for arch, each in product(check.architectures, (control, variant))
        ]
        results = sets[check.set]
        scores = results.paired({cell.name: (cell.arch, cell.variant) for cell in cells})
        rows, sizes = [], {}
        for old, new in zip(cells[::2], cells[1::2], strict=True):
            for score in KEY_RESULTS:
                first, second = scores[old.name][score], scores[new.name][score]
                change = second - first
                sizes[old.arch, score] = abs(change)
                rows.append([old.arch, _SCORES[score], first.value, second.value, change])
            if name == AUTHORS:
                rows += _class_rows(results, old, new)
        caveats = [_FEW_AUTHORS] if name == AUTHORS else []
        notes = [INTERVALS, *caveats, departures(params, cells)]
        header = ["Model", "Score", before, after, "Change"]
        yield Table(f"check_{name}", f"{title}, on {check.set}", header, rows, notes)

        new_networks = [arch for arch in check.architectures if arch in NEW_NETWORKS]
        baselines = [arch for arch in check.architectures if arch not in NEW_NETWORKS]
        if isinstance(check, VectorsCheck) and new_networks and baselines:
            yield Table(
                "check_vectors_sensitivity",
                f"Sensitivity to {variant} for {control}, less a baseline's, on {check.set}",
                ["Model", "Baseline", *(_SCORES[score] for score in KEY_RESULTS)],
                [
                    [arch, baseline, *(sizes[arch, s] - sizes[baseline, s] for s in KEY_RESULTS)]
                    for arch, baseline in product(new_networks, baselines)
                ],
                [_SENSITIVITY, *notes],
            )


def _class_rows(results: SetResults, *cells: Cell) -> Iterator[list[object]]:
    for label, name in enumerate(results.classes):
        before, after = (
            results.of_class(results.cells[cell.arch, cell.variant], "f1", label).value
            for cell in cells
        )
        yield [cells[0].arch, f"F1 of {name}", before, after, after - before]


def uniqueness_tables(sets: Sequence[SetResults]) -> Iterator[Table]:
    rows, quoted = [], []
    for results in sets:
        values = results.tweets["uniqueness"].to_numpy()
        groups = {_ALL: values} | {
            n: values[results.true == i] for i, n in enumerate(results.classes)
        }
        for name, group in groups.items():
            scored = group[~np.isnan(group)]
            shares = {
                label: share(np.sum((low <= scored) & (scored <= high)), len(scored))
                for label, (low, high) in _RANGES.items()
            }
            rows.append([results.name, name, len(scored), *shares.values()])
            quoted += [
                [name, label, Share(_QUOTED[label, name]), here]
                for label, here in shares.items()
                if results.name == _QUOTED_SET and (label, name) in _QUOTED
            ]
    yield Table("uniqueness", "Uniqueness", ["Set", "Class", "Tweets", *_RANGES], rows, _UNIQUENESS)
    if quoted:
        title = f"Uniqueness on {_QUOTED_SET}, beside the paper's"
        header = ["Class", "Range", "Paper", "Here"]
        yield Table("uniqueness_in_the_paper", title, header, quoted, _UNIQUENESS)


def coverage_tables(
    counts: Mapping[str, Mapping[str, Mapping[str, int]]], sources: str
) -> Iterator[Table]:
    """`counts` is keyed by set, then by source. `sources` is a note on what the sources are."""
    pairs = [(name, source, c) for name, each in counts.items() for source, c in each.items()]
    yield Table(
        "out_of_vocabulary",
        "Words that each vector source lacks",
        ["Set", "Vectors", "Distinct words", "Distinct words missing", "Running words missing"],
        [
            [
                *(name, source, c["words"]),
                *(share(c[f"{unit}_missing"], c[unit]) for unit in ("words", "tokens")),
            ]
            for name, source, c in pairs
        ],
        [_LISTED, sources],
    )
    yield Table(
        "hashtag_coverage",
        "Hashtags that each vector source covers",
        ["Set", "Vectors", "Distinct hashtags", "Before normalising", "After normalising"],
        [
            [
                *(name, source, c["hashtags"]),
                *(share(c[f"hashtags_{when}"], c["hashtags"]) for when in ("before", "after")),
            ]
            for name, source, c in pairs
        ],
        [
            "Before normalising, a hashtag is covered if it is listed with or without its mark; "
            "after, if every word that it becomes is.",
            *(_LISTED, sources),
        ],
    )


def gains_by_bin(results: SetResults, archs: Sequence[str], source: str) -> dict[str, list[int]]:
    """Tweets in each bin: those that each model gains, and all that there were to gain."""
    missed = np.isin(results.true, results.hate) & ~results.hate_found(PLAIN_CNN, source)
    chosen = {arch: missed & results.hate_found(arch, source) for arch in archs}
    bins = results.tweets["bin"].to_numpy()
    return {name: count_by_bin(bins[rows]) for name, rows in (chosen | {_CONTROL: missed}).items()}


def gain_table(sets: Sequence[SetResults], archs: Sequence[str], source: str, note: str) -> Table:
    rows = []
    for results in sets:
        counts, plain = gains_by_bin(results, archs, source), results.hate_found(PLAIN_CNN, source)
        at_zero = {name: share(values[0], sum(values)) for name, values in counts.items()}
        for arch in archs:
            caught = results.hate_found(arch, source)
            gained, lost = int(np.sum(caught & ~plain)), int(np.sum(plain & ~caught))
            rows.append([results.name, arch, gained, lost, at_zero[arch], at_zero[_CONTROL]])
    return Table(
        f"true_positives-{source}",
        f"Hateful tweets gained and lost against {PLAIN_CNN}, with {source}",
        ["Set", "Model", "Gained", "Lost", "Gains at u = 0", f"Misses of {PLAIN_CNN} at u = 0"],
        rows,
        [
            "The last column is the control: gains drawn at random from the misses would have "
            "that share. Shares leave out tweets with no words.",
            note,
        ],
    )


def draw_gains(target: Path, sets: Sequence[SetResults], archs: Sequence[str], source: str) -> None:
    title = f"Hateful tweets found that {PLAIN_CNN} misses: % of each column, with {source}"
    with picture(target, title, 1, len(sets), (0.5 + 0.5 * (len(archs) + 1), 5.2)) as grid:
        for axes, results in zip(grid[0], sets, strict=True):
            counts = gains_by_bin(results, archs, source)
            matrix = np.array(list(counts.values())).T
            shares = matrix / np.maximum(1, matrix.sum(axis=0))
            axes.imshow(shares, cmap="Blues", vmin=0, vmax=1, origin="lower", aspect="auto")
            for (y, x), value in np.ndenumerate(shares):
                text = "" if not value else "<1" if value < 0.005 else f"{100 * value:.0f}"
                colour = "white" if value > 0.55 else "black"
                axes.text(x, y, text, ha="center", va="center", color=colour)
            axes.axvline(len(archs) - 0.5, color="black", linewidth=0.8)
            labels = [f"{name} ({sum(values):,})" for name, values in counts.items()]
            axes.set_xticks(range(len(counts)), labels, rotation=90)
            axes.set_yticks(range(len(BINS)), BINS)
            axes.set(title=results.name)
        grid[0, 0].set_ylabel("uniqueness (upper bound of the bin)")
