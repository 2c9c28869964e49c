"""What a card says of its model: scores and biases, measured as the model is packaged."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from longtail.analysis.auc import roc_auc
from longtail.analysis.bootstrap import Estimate, bootstrap
from longtail.analysis.fitness import TestResult
from longtail.analysis.metrics import confusion
from longtail.behaviour import biases
from longtail.behaviour.probe import Probe
from longtail.corpora.label_schemes import LabelScheme
from longtail.corpora.near_duplicates import near_duplicate_key
from longtail.corpora.splits import Splits
from longtail.runtime.console import log, progress
from longtail.scoring.model import Model

VALIDATION = "validation"


@dataclass(frozen=True)
class Measures:
    scores: list[tuple[str, int, dict[str, Estimate]]]  # each set's name, size and scores
    hatecheck: dict[str, Any]
    dialect: dict[str, Any]  # by data set
    skipped: dict[str, str]  # why either of those is empty
    results: dict[str, TestResult] = field(default_factory=dict)  # for each of `scores`, by name


def measure(
    model: Model,
    splits: Splits,
    validated: np.ndarray,
    suite: dict[str, Any] | None,
    met_in_pool: Iterable[bytes],
    probabilities: np.ndarray | None = None,
) -> Measures:
    """`validated` holds the labels given on validation, and `probabilities` what gave them.

    Without a `suite`, no test is scored.
    """
    if probabilities is None:
        probabilities = model.predict_proba(splits.validation["text"].to_pylist())
    scores, results = [], {}
    sources, true = splits.sources(splits.validation), splits.validation["label"].to_numpy()
    for source in dict.fromkeys(sources):
        rows = sources == source
        name = f"{VALIDATION}: {source}" if splits.schemes else VALIDATION
        answers = true[rows], validated[rows], probabilities[rows]
        own, results[name] = _scores(splits.scheme(source), *answers)
        scores.append((name, int(rows.sum()), own))
    if suite is None:
        reason = "this model was packaged without the behavioural tests"
        return Measures(scores, {}, {}, dict.fromkeys(biases.CHECKS, reason), results)
    log.info("scoring the tests and bias probes for the model card")
    with progress("test sets", "tweets", sum(map(len, splits.tests.values()))) as bar:
        for name, tweets in splits.tests.items():
            given = model.predict_proba(tweets["text"].to_pylist())
            true = tweets["label"].to_numpy()
            own, results[name] = _scores(splits.scheme(name), true, model.decide(given), given)
            scores.append((name, len(tweets), own))
            bar.update(len(tweets))

    probes = [Probe(*row) for row in suite["probes"]]
    probes = [probe for probe in probes if probe.check in biases.CHECKS]
    seen = {near_duplicate_key(probe.text) for probe in probes}.intersection(met_in_pool)
    probes = [probe for probe in probes if near_duplicate_key(probe.text) not in seen]
    flagged = np.isin(model.predict(probe.text for probe in probes), splits.hate_classes).tolist()
    found = biases.each(list(zip(probes, flagged, strict=True)), lambda probe: probe.check, list)
    return Measures(
        scores,
        biases.hatecheck(found.get("hatecheck", [])),
        biases.dialect_by_source(found.get("dialect", [])),
        # The reason why a file could not be had may name a path, and a card holds none.
        suite["skipped"] | dict.fromkeys(suite.get("unavailable", []), "its files are missing"),
        results,
    )


def _scores(
    scheme: LabelScheme, true: np.ndarray, labels: np.ndarray, probabilities: np.ndarray
) -> tuple[dict[str, Estimate], TestResult]:
    """The scores in a set's own classes, from the model's `labels` and `probabilities`."""
    predicted = {"": scheme.labels(labels, probabilities)}
    scores = bootstrap(true, predicted, len(scheme.classes), scheme.hate)[""]
    hate_probability = scheme.probabilities(probabilities)[:, scheme.hate].sum(axis=1)
    auc = roc_auc(np.isin(true, scheme.hate), hate_probability)
    matrix = confusion(true, predicted[""], len(scheme.classes))
    return scores | ({"auc": auc} if auc else {}), (matrix, scheme.hate)
