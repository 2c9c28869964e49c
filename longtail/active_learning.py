"""Choosing posts for people to look at: those to label next, and those with doubtful labels."""

import heapq
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple
from xml.etree.ElementTree import Element, SubElement, indent, tostring

import numpy as np
import pyarrow as pa
from sklearn.feature_extraction.text import HashingVectorizer, TfidfTransformer
from sklearn.model_selection import StratifiedGroupKFold

from longtail.api import fit_posts
from longtail.core.console import log, unescape_formula
from longtail.core.errors import LongtailError
from longtail.core.files import write_json, write_text
from longtail.core.params import Params
from longtail.core.splits import Splits
from longtail.datasets.annotations import Tweet, one_post_each
from longtail.datasets.gold import TRAINING, ClassifiedRows, Parts
from longtail.datasets.settings import DataSettings
from longtail.datasets.tables.files import File, Layout, data_files, refuse_overwriting
from longtail.datasets.tables.reader import read_rows
from longtail.datasets.tables.writer import check_target, write_tables
from longtail.datasets.user_files import RANDOM, SELECTION, SUGGESTED, UNCERTAIN, WAS
from longtail.evaluation.calibration import fit_calibration
from longtail.models.heads import Head
from longtail.models.model import Model
from longtail.text import duplicates
from longtail.text.duplicates import near_duplicate_key, seeded_rank

_MAX_POSTS = 5000
_CANDIDATES = 10  # for each post that is asked for
_COMPARED = 1000  # characters of a post, when telling how alike two are
# How far a post falls among the candidates, from 0 to 1, for its squared likeness to a chosen one.
_LIKENESS_COST = 3
_ALMOST_THE_SAME = 0.9  # posts that differ by a word or a number; they come after all others
_FEWEST = 10  # posts of a class, so that each fold has some to train and to validate on
_CONFLICTS_SHOWN = 10
# A model with few posts to learn from would give most of a rare class another label.
_MOST_DOUBTED = 0.2  # of each class


class _Post(NamedTuple):
    rank: float  # the highest are kept
    key: bytes
    id: str
    text: str


class _Highest:
    """The posts of highest rank so far, with one for each near-duplicate key."""

    def __init__(self, size: int) -> None:
        self._size, self._heap, self._keys = size, list[_Post](), set[bytes]()

    def offer(self, post: _Post) -> None:
        if post.key not in self._keys:
            self._keys.add(post.key)
            if len(self._heap) < self._size:
                heapq.heappush(self._heap, post)
            else:
                self._keys.remove(heapq.heappushpop(self._heap, post).key)

    def posts(self) -> list[_Post]:
        return sorted(self._heap, reverse=True)


def suggest(
    model: Model,
    tables: Iterable[pa.Table],
    count: int,
    labelled: Collection[bytes],
    *,
    random_share: float = 0.1,
    seed: int = 0,
    on_read: Callable[[int], object] = lambda _: None,
) -> tuple[pa.Table, Counter[str]]:
    """The chosen posts, shuffled, and counts of the pool's rows.

    `tables` have `id` and `text`, and `labelled` holds the near-duplicate keys to leave out.
    """
    if not 1 <= count <= _MAX_POSTS:
        raise LongtailError(f"-n: got {count}; ask for 1 to {_MAX_POSTS:,} posts at a time")
    at_random, uncertain = _Highest(round(random_share * count)), _Highest(_CANDIDATES * count)
    counts = Counter[str]()
    for table in tables:
        rows = []
        for identity, text in zip(table["id"].to_pylist(), table["text"].to_pylist(), strict=True):
            key = near_duplicate_key(text)
            counts["empty" if not text else "labelled" if key in labelled else "new"] += 1
            if text and key not in labelled:
                rows.append((key, identity, text))
        margins = _margins(model, [text for _, _, text in rows])
        for row, margin in zip(rows, margins.tolist(), strict=True):
            at_random.offer(_Post(_luck(row[0], seed), *row))
            uncertain.offer(_Post(-margin, *row))
        on_read(len(table))
    drawn = {post.key: post for post in at_random.posts()}
    candidates = [post for post in uncertain.posts() if post.key not in drawn]
    varied = _varied([post.text for post in candidates], count - len(drawn))
    chosen = [*drawn.values(), *(candidates[index] for index in varied)]
    chosen.sort(key=lambda post: seeded_rank(b"order" + post.key, seed))
    columns = {
        "id": [post.id for post in chosen],
        "text": [post.text for post in chosen],
        "label": [""] * len(chosen),
        SELECTION: [RANDOM if post.key in drawn else UNCERTAIN for post in chosen],
    }
    return pa.table(columns, pa.schema(dict.fromkeys(columns, pa.string()))), counts


def _luck(key: bytes, seed: int) -> float:
    """The prefix makes this independent of the rank that later decides the post's split."""
    return float(int.from_bytes(seeded_rank(b"suggest" + key, seed)[:6]))


def _margins(model: Model, texts: list[str]) -> np.ndarray:
    """How far each post's log odds of hate are from even.

    They are the weights' own, which count the classes alike. Calibration and thresholds are left
    out, since a young project has too few hateful validation posts to fit them.
    """
    plain = model.description.model_copy(
        update={"calibration": None, "thresholds": [1.0] * len(model.classes_)}
    )
    probabilities = Model(plain, model.normalise, model.scorer).predict_proba(texts)
    return np.abs(plain.hate_margins(probabilities))


def _varied(texts: list[str], count: int) -> list[int]:
    """Indices of `count` of the texts, preferring early ones and those unlike the ones chosen."""
    if len(texts) <= count:
        return list(range(len(texts)))
    words = HashingVectorizer(ngram_range=(1, 2), alternate_sign=False, norm=None, dtype=np.float32)
    counts = words.transform(text[:_COMPARED] for text in texts)
    vectors = TfidfTransformer(sublinear_tf=True).fit_transform(counts)
    by_word = vectors.T.tocsr()
    places, likeness = np.arange(len(texts)) / len(texts), np.zeros(len(texts))
    chosen = []
    for _ in range(count):
        costs = places + _LIKENESS_COST * likeness**2 + 10 * (likeness > _ALMOST_THE_SAME)
        chosen.append(index := int(costs.argmin()))
        places[index] = np.inf
        likeness = np.maximum(likeness, (vectors[index] @ by_word).toarray()[0])
    return chosen


def audit(listed: Parts, data: DataSettings, params: Params, folds: int) -> pa.Table:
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
    probabilities = _out_of_fold(posts, labels, keys, rows.classes, params, folds)
    p_label, likeliest = probabilities[np.arange(len(posts)), labels], probabilities.argmax(axis=1)
    conflicts = _conflicts(keys, labels, ids)
    order = np.argsort(p_label, kind="stable")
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
        "p_label": p_label[doubtful].round(4),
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
    probabilities = np.zeros((len(posts), len(classes)))
    splitter = StratifiedGroupKFold(folds, shuffle=True, random_state=params.get("seed", int))
    for number, (rest, held) in enumerate(splitter.split(labels, labels, keys), start=1):
        log.info("fold %d of %d", number, folds)
        model = fit_posts(
            {TRAINING: [Tweet("", posts[r].text, posts[r].label) for r in rest]}, params
        )
        columns = [classes.index(name) for name in model.classes_]
        probabilities[np.ix_(held, columns)] = model.predict_proba(
            posts[row].text or "" for row in held
        )
    # One calibration on every post is steadier than one on each fold's few validation posts.
    return fit_calibration(probabilities, labels).apply(probabilities)


def _conflicts(keys: list[str], labels: np.ndarray, ids: list[str]) -> list[str]:
    """For each post, the IDs of some near-duplicates that have another label."""
    groups: dict[str, dict[int, list[str]]] = defaultdict(lambda: defaultdict(list))
    for key, label, identity in zip(keys, labels.tolist(), ids, strict=True):
        groups[key][label].append(identity)
    return [
        ", ".join(
            i
            for other, twins in groups[key].items()
            if other != label
            for i in twins[:_CONFLICTS_SHOWN]
        )
        for key, label in zip(keys, labels.tolist(), strict=True)
    ]


def labelled_keys(model: Path, paths: Sequence[Path], layout: Layout) -> set[bytes]:
    """The near-duplicate keys of the model's and the project's posts, and of those in `paths`.

    Posts that still await their labels count too, so that none is suggested twice.
    """
    names = (duplicates.GOLD, duplicates.TEST)
    keys = {key for name in names for key in duplicates.read_hashes(model / name)}
    # The model may be another project's, or from a release that did not record its test posts.
    for project in (model.resolve().parent.parent, Path.cwd()):
        if (project / "data/splits/splits.json").is_file():
            for table in Splits.load(project / "data/splits").tables:
                keys.update(map(near_duplicate_key, table["text"].to_pylist()))
            break
    for file in data_files(paths):
        try:
            keys |= _keys(file, Layout())
        except LongtailError:  # it may be laid out as the pool is
            keys |= _keys(file, replace(layout, columns={"text": layout.given.get("text")}))
    return keys


def _keys(file: File, layout: Layout) -> set[bytes]:
    rows = read_rows(file, layout, wanted=())
    return {near_duplicate_key(unescape_formula(row.values["text"])) for row in rows}


def check_output(target: Path | None, inputs: Sequence[Path], *, tasks: bool = False) -> None:
    """People write labels into these files, so none is replaced. `tasks` allows Label Studio's."""
    if target is None:
        return
    refuse_overwriting(target, inputs)
    if target.is_file() and target.stat().st_size:
        raise LongtailError(
            f"{target} exists, and may hold labels; move it, or choose another name"
        )
    if target.is_dir() or not (tasks and _for_label_studio(target)):
        check_target(target)


def write_suggestions(posts: pa.Table, target: Path | None, head: Head) -> None:
    """Label Studio's tasks come with a labelling config, unless a file has its name already."""
    if not (target and _for_label_studio(target)):
        write_tables(iter([]), posts, target)
        return
    write_json(target, [{"data": row} for row in posts.drop_columns("label").to_pylist()])
    if not (config := target.with_suffix(".xml")).exists():
        write_text(config, _labelling_config(head))
    log.info("In Label Studio, paste %s as the labelling interface, and import %s.", config, target)


def _labelling_config(head: Head) -> str:
    """A choice is required, since the flat exports show an empty answer as no answer."""
    view, choice = Element("View"), "multiple" if head.multi_label else "single"
    SubElement(view, "Text", name="text", value="$text")
    question = SubElement(
        view, "Choices", name="label", toName="text", choice=choice, required="true"
    )
    for name in head.label_names:
        SubElement(question, "Choice", value=name)
    indent(view)
    return tostring(view, encoding="unicode") + "\n"


def _for_label_studio(target: Path) -> bool:
    return target.suffix.lower() == ".json"
