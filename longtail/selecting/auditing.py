"""Finding labels that are likely to be wrong."""

from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
from sklearn.model_selection import StratifiedGroupKFold

from longtail.corpora.classified_rows import ClassifiedRows
from longtail.corpora.data_settings import DataSettings
from longtail.corpora.listed_parts import TRAINING, Listed
from longtail.corpora.near_duplicates import near_duplicate_key
from longtail.corpora.round_trips import SUGGESTED, WAS
from longtail.corpora.tweets import Tweet
from longtail.corpora.votes import one_post_each
from longtail.packaging.calibration import fit_calibration
from longtail.packaging.fitting import fit_posts
from longtail.runtime.console import log
from longtail.runtime.errors import LongtailError
from longtail.runtime.params import Params

_FEWEST = 10  # posts of a class, so that each fold has some to train and to validate on
_CONFLICTS_SHOWN = 10
# A model with few posts to learn from would give most of a rare class another label.
_MOST_DOUBTED = 0.2  # of each class


def audit(listed: Listed, data: DataSettings, params: Params, folds: int) -> pa.Table:
    """The posts that a model would label otherwise, or whose near-duplicates have another label.

    They are in the order of the probability that a model which never saw them gives their label.
    Only the least likely fifth of a class can be doubted for the model's sake.
    """
    rows = ClassifiedRows.of(listed, data)
    # Annotators are expected to disagree, so their votes are one label. Other repeats stay apart.
    tweets = [tweet for tweet in rows.parts[TRAINING] if tweet.text]
    votes = one_post_each([t for t in tweets if t.is_vote], [], data.cutoff, Counter())
    posts = [tweet for tweet in tweets if not tweet.is_vote] + votes
    ids = [post.id or str(post.row) for post in posts]
    keys = [near_duplicate_key(post.text or "").hex() for post in posts]
    labels = np.array([rows.classes.index(post.label) for post in posts])
    found = _out_of_fold(posts, labels, keys, rows.classes, params, folds)
    own, likeliest = found[np.arange(len(posts)), labels], found.argmax(axis=1)
    conflicts = _conflicts(keys, labels, ids)
    order = np.argsort(own, kind="stable")
    disputed = likeliest != labels
    for label in range(len(rows.classes)):
        members = order[labels[order] == label]
        disputed[members[int(_MOST_DOUBTED * len(members)) :]] = False
    doubtful = [row for row in order.tolist() if disputed[row] or conflicts[row]]
    columns = {
        "id": [ids[row] for row in doubtful],
        "text": [posts[row].text for row in doubtful],
        "label": [posts[row].label for row in doubtful],
        SUGGESTED: [rows.classes[likeliest[row]] for row in doubtful],
        "p_label": own[doubtful].round(4),
        "conflicts_with": [conflicts[row] for row in doubtful],
        WAS: [posts[row].label for row in doubtful],  # so that an edit can be told from no edit
    }
    kinds = dict.fromkeys(columns, pa.string()) | {"p_label": pa.float64()}
    return pa.table(columns, pa.schema(kinds))


def _out_of_fold(
    posts: Sequence[Tweet],
    labels: np.ndarray,
    keys: list[str],
    classes: list[str],
    params: Params,
    folds: int,
) -> np.ndarray:
    """Probabilities (posts, classes). Near-duplicates share a fold."""
    sizes = Counter(label for label, _ in set(zip(labels.tolist(), keys, strict=True)))
    rarest = min(range(len(classes)), key=sizes.__getitem__)
    if sizes[rarest] < (fewest := max(_FEWEST, folds)):
        raise LongtailError(
            f"the class {classes[rarest]!r} has {sizes[rarest]} distinct posts, and an audit needs "
            f"{fewest}; label more, or merge it or leave it out with data.label_map"
        )
    # No threshold is chosen, so it does not matter which class is hateful.
    params.set("train.threshold", "even")
    params.set("train.calibrate", False)
    params.set("data.hate_classes", [classes[rarest]])
    params.set("data.label_map", {name: name for name in classes})
    params.set("split.validation", max(0.1, 2 / sizes[rarest]))
    found = np.zeros((len(posts), len(classes)))
    splitter = StratifiedGroupKFold(folds, shuffle=True, random_state=params.get("seed", int))
    for number, (rest, held) in enumerate(splitter.split(labels, labels, keys), start=1):
        log.info("fold %d of %d", number, folds)
        model = fit_posts(
            {TRAINING: [[Tweet("", posts[r].text, posts[r].label) for r in rest]]}, params
        )
        columns = [classes.index(name) for name in model.classes_]
        found[np.ix_(held, columns)] = model.predict_proba(posts[row].text or "" for row in held)
    # One calibration on every post is steadier than one on each fold's few validation posts.
    return fit_calibration(found, labels).apply(found)


def _conflicts(keys: list[str], labels: np.ndarray, ids: list[str]) -> list[str]:
    """For each post, the IDs of some near-duplicates that have another label."""
    groups: dict[str, dict[int, list[str]]] = defaultdict(lambda: defaultdict(list))
    for key, label, identity in zip(keys, labels.tolist(), ids, strict=True):
        groups[key][label].append(identity)
    return [
        ", ".join(
            i
            for other, own in groups[key].items()
            if other != label
            for i in own[:_CONFLICTS_SHOWN]
        )
        for key, label in zip(keys, labels.tolist(), strict=True)
    ]
