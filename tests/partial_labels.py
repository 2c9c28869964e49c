"""A combined set without texts to learn from: honest probabilities, and labels drawn from them."""

import numpy as np
import pyarrow as pa
from scipy.special import softmax

from longtail.core.labels import COMBINED, COMBINED_CLASSES, LabelScheme
from longtail.core.splits import Splits

YES, NO = True, False
SCHEMES = {
    "dynahate": LabelScheme(["hate", "not_hate"], ["hate"], [[NO, NO, YES], [YES, YES, NO]]),
    "olid": LabelScheme(["NOT", "OFF"], ["OFF"], [[YES, NO, NO], [NO, YES, YES]]),
    "davidson": LabelScheme.same_as_model(COMBINED_CLASSES, ["hate"]),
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
    table = pa.table(
        {
            "id": [str(row) for row in range(len(true))],
            "text": texts or [f"post {row}" for row in range(len(true))],
            "source": names,
            "label": labels,
            "allowed": [SCHEMES[n].allows[label] for n, label in zip(names, labels, strict=True)],
        }
    )
    tests = {name: table.filter(np.array(names) == name) for name in sources}
    return Splits(COMBINED, list(COMBINED_CLASSES), ["hate"], table, table, tests, SCHEMES)


def single(labels, classes=("NOT", "OFF"), hate_classes=("OFF",)):
    """A set of one source, whose rows serve as training and validation."""
    table = pa.table({"label": labels})
    return Splits("set", list(classes), list(hate_classes), table, table, {})
