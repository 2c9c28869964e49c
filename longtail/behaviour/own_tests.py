"""The posts of a run's own test sets that the behavioural tests use."""

import numpy as np

from longtail.behaviour.transfer import Labelled
from longtail.corpora.splits import Splits

# These are written for the purpose or come from other sites, and TwitterAAE is a model of tweets.
NOT_TWEETS = frozenset({"dynahate", "edos", "hatemoji", "measuring", "moderation"})


def _test_names(splits: Splits) -> list[str]:
    """A left-out source's validation part is for choosing, so no behaviour is reported on it."""
    return [name for name in splits.tests if not name.endswith("_validation")]


def in_own_classes(splits: Splits) -> dict[str, Labelled]:
    """Each test set's posts, and whether that set counts each as hateful."""
    found = {}
    for name in _test_names(splits):
        table = splits.tests[name]
        hateful = np.isin(table["label"].to_numpy(), splits.scheme(name).hate).tolist()
        found[name] = list(zip(table["text"].to_pylist(), hateful, strict=True))
    return found


def with_certain_labels(splits: Splits) -> Labelled:
    """The test posts whose label allows only hateful classes of the model's, or none of them."""
    hate, found = np.isin(splits.classes, splits.hate_classes), []
    for name in _test_names(splits):
        table = splits.tests[name]
        allowed = splits.allowed(table)
        rows = zip(table["text"].to_pylist(), allowed @ hate, allowed @ ~hate, strict=True)
        found += [(text, bool(may_be)) for text, may_be, may_not_be in rows if may_be != may_not_be]
    return found
