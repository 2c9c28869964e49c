"""Sets without texts to learn from: honest probabilities, and labels drawn from them."""

import numpy as np
import pyarrow as pa
from scipy.special import softmax

from longtail.core.labels import COMBINED, LabelScheme
from longtail.core.splits import Splits, label_columns

GAP = np.nan
SCHEMES = {
    "dynahate": LabelScheme(["hate", "not_hate"], ["hate"], flagged_by={"hate": ["hate"]}),
    "olid": LabelScheme(["NOT", "OFF"], ["OFF"], flagged_by={"OFF": ["hate", "offensive"]}),
    "davidson": LabelScheme(
        ["neither", "offensive", "hate"],
        ["hate"],
        flagged_by={"hate": ["hate"], "offensive": ["offensive"]},
    ),
}
# What each class of a source answers for the labels hate and offensive.
ANSWERS = {
    "dynahate": [(1, GAP), (0, GAP)],
    "olid": [(0, 0), (GAP, 1)],
    "davidson": [(0, 0), (0, 1), (1, 1)],
}
# Each source's label for a post that is truly neither, offensive or hate.
LABELS = {"dynahate": [1, 1, 0], "olid": [0, 1, 1], "davidson": [0, 1, 2]}


def honest(seed, size, centres=(0, -2)):
    """Probabilities, and labels drawn from them."""
    random = np.random.default_rng(seed)
    probabilities = softmax(random.normal(centres, 1.3, (size, len(centres))), axis=1)
    return probabilities, (random.random((size, 1)) > probabilities.cumsum(axis=1)).sum(axis=1)


def combined(true, sources=tuple(SCHEMES), texts=None):
    """The rows are dealt to the sources in turn. They serve as training, validation and tests."""
    names = [sources[row % len(sources)] for row in range(len(true))]
    labels = [LABELS[name][own] for name, own in zip(names, true, strict=True)]
    truth = np.array([ANSWERS[n][label] for n, label in zip(names, labels, strict=True)], float)
    table = pa.table(
        {
            "id": [str(row) for row in range(len(true))],
            "text": texts or [f"post {row}" for row in range(len(true))],
            "source": names,
            "label": labels,
            "passes": [1] * len(true),
            "levelled": [True] * len(true),
            **dict.fromkeys(("truth", "shares"), label_columns(truth)["truth"]),
        }
    )
    tests = {name: table.filter(np.array(names) == name) for name in sources}
    return Splits(COMBINED, ["hate", "offensive"], ["hate"], table, table, tests, SCHEMES, True)


def as_labels(probabilities):
    """The probabilities of hate and of offensive, from those of the three true classes."""
    return np.column_stack([probabilities[:, 2], 1 - probabilities[:, 0]])


def single(labels, classes=("NOT", "OFF"), hate_classes=("OFF",)):
    """A set of one source, whose rows serve as training and validation."""
    table = pa.table({"label": labels})
    return Splits("set", list(classes), list(hate_classes), table, table, {})
