"""The paper's tables of scores, for one vector source."""

from collections.abc import Iterator, Sequence
from itertools import chain

import numpy as np

from longtail.analysis.headlines import KEY_RESULTS, majority_scores
from longtail.analysis.metrics import rounded
from longtail.reporting.tables import Table
from longtail.studies.long_tail.results import NEW_NETWORKS, SCORES, Answers, SetResults
from longtail.studies.reports import INTERVALS

MAJORITY = "always the majority"
POOLED = "Scores are pooled over the held-out folds, ± the standard deviation of the folds' own."
_MEASURES = {"f1": "F1", "precision": "Precision", "recall": "Recall"}


def score_metrics(results: SetResults, archs: Sequence[str], source: str) -> dict[str, dict]:
    """What `dvc metrics` shows of one set."""
    commonest = int(np.bincount(results.true).argmax())
    majority = majority_scores(results.true, commonest, len(results.classes), results.hate)
    scores = {
        arch: {key: results.headline(results.cells[arch, source], key).value for key in SCORES}
        for arch in archs
    }
    return {arch: rounded(own | majority) for arch, own in scores.items()}


def score_tables(
    sets: Sequence[SetResults], archs: Sequence[str], source: str, departures: str
) -> Iterator[Table]:
    def models(results: SetResults) -> dict[str, Answers]:
        return {MAJORITY: results.majority()} | {a: results.cells[a, source] for a in archs}

    yield Table(
        f"scores-{source}",
        f"Headline scores, with {source}",
        ["Set", "Model", *SCORES.values()],
        [
            [results.name, model, *(results.headline(answers, score) for score in SCORES)]
            for results in sets
            for model, answers in models(results).items()
        ],
        [POOLED, departures],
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
            ["Set", "Class", "Tweets", MAJORITY, *archs],
            rows,
            [POOLED, departures],
        )
    if gains := [row for results in sets for row in _gains(results, archs, source)]:
        columns = ((f"Best in {each.name}", f"{each.title} gain") for each in KEY_RESULTS.values())
        yield Table(
            f"gains-{source}",
            f"The paper's networks less the best baseline, with {source}",
            ["Set", "Model", *chain.from_iterable(columns)],
            gains,
            [INTERVALS, departures],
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
