"""What a card says of its model: scores and biases, measured as the model is packaged."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from longtail.analysis.bootstrap import Estimate, bootstrap
from longtail.behaviour import biases
from longtail.behaviour.probe import Probe
from longtail.corpora.near_duplicates import near_duplicate_key
from longtail.corpora.splits import Splits
from longtail.runtime.console import log
from longtail.scoring.model import Model

VALIDATION = "validation"


@dataclass(frozen=True)
class Measures:
    scores: list[tuple[str, int, dict[str, Estimate]]]  # each set's name, size and scores
    hatecheck: dict[str, Any]
    dialect: dict[str, Any]  # by data set
    skipped: dict[str, str]  # why either of those is empty


def measure(
    model: Model,
    splits: Splits,
    validated: np.ndarray,
    suite: dict[str, Any] | None,
    met_in_pool: Iterable[bytes],
) -> Measures:
    """`validated` holds the labels given on validation. Without a `suite`, no test is scored."""
    hate = [splits.classes.index(name) for name in splits.hate_classes]

    def scored(name: str, tweets: pa.Table, labels: np.ndarray) -> Any:
        found = bootstrap(tweets["label"].to_numpy(), {"": labels}, len(splits.classes), hate)
        return name, len(tweets), found[""]

    def labels(texts: Sequence[str]) -> np.ndarray:
        return model.decide(model.predict_proba(texts))

    scores = [scored(VALIDATION, splits.validation, validated)]
    if suite is None:
        reason = "this model was packaged without the behavioural tests"
        return Measures(scores, {}, {}, dict.fromkeys(biases.CHECKS, reason))
    log.info("scoring the tests and bias probes for the model card")
    scores += [scored(n, t, labels(t["text"].to_pylist())) for n, t in splits.tests.items()]

    probes = [Probe(*row) for row in suite["probes"]]
    probes = [probe for probe in probes if probe.check in biases.CHECKS]
    seen = {near_duplicate_key(probe.text) for probe in probes}.intersection(met_in_pool)
    probes = [probe for probe in probes if near_duplicate_key(probe.text) not in seen]
    flagged = np.isin(labels([probe.text for probe in probes]), hate).tolist()
    found = biases.each(list(zip(probes, flagged, strict=True)), lambda probe: probe.check, list)
    return Measures(
        scores,
        biases.hatecheck(found.get("hatecheck", [])),
        biases.dialect_by_source(found.get("dialect", [])),
        # The reason why a file could not be had may name a path, and a card holds none.
        suite["skipped"] | dict.fromkeys(suite.get("unavailable", []), "its files are missing"),
    )
