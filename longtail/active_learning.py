"""Choosing posts for people to look at: those to label next, and those with doubtful labels."""

import heapq
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import replace
from itertools import chain, compress
from operator import itemgetter
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree.ElementTree import Element, SubElement, indent, tostring

import numpy as np
import pyarrow as pa
from sklearn.feature_extraction.text import HashingVectorizer, TfidfTransformer

from longtail.core.console import log, unescape_formula
from longtail.core.errors import LongtailError
from longtail.core.files import write_json, write_text
from longtail.core.params import Params
from longtail.core.splits import Splits
from longtail.datasets.annotations import NO, YES, Tweet, one_post_each
from longtail.datasets.gold import TRAINING, ClassifiedRows, MultiLabelRows, Parts
from longtail.datasets.multi_label import QUESTION
from longtail.datasets.settings import DataSettings
from longtail.datasets.split import rarest_labels
from longtail.datasets.tables.files import File, Layout, data_files, refuse_overwriting
from longtail.datasets.tables.reader import read_rows
from longtail.datasets.tables.writer import check_target, write_tables
from longtail.datasets.user_files import RANDOM, SELECTION, SUGGESTED, UNCERTAIN, WAS
from longtail.evaluation.calibration import fit_calibration, fit_label_calibration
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
    # Each of several labels has its own candidates, or the commonest would have them all.
    labels = model.description.classes if model.description.multi_label else ["label"]
    uncertain = [_Highest(max(count, _CANDIDATES * count // len(labels))) for _ in labels]
    at_random = _Highest(round(random_share * count))
    counts = Counter[str]()
    for table in tables:
        rows = []
        for identity, text in zip(table["id"].to_pylist(), table["text"].to_pylist(), strict=True):
            key = near_duplicate_key(text)
            counts["empty" if not text else "labelled" if key in labelled else "new"] += 1
            if text and key not in labelled:
                rows.append((key, identity, text))
        margins = _margins(model, [text for _, _, text in rows])
        for row, by_label in zip(rows, margins.tolist(), strict=True):
            at_random.offer(_Post(_luck(row[0], seed), *row))
            for nearest, margin in zip(uncertain, by_label, strict=True):
                nearest.offer(_Post(-margin, *row))
        on_read(len(table))
    drawn = {post.key: post for post in at_random.posts()}
    in_turn = chain.from_iterable(zip(*(nearest.posts() for nearest in uncertain), strict=True))
    candidates = list({post.key: post for post in in_turn if post.key not in drawn}.values())
    varied = _varied([post.text for post in candidates], count - len(drawn))
    chosen = [*drawn.values(), *(candidates[index] for index in varied)]
    chosen.sort(key=lambda post: seeded_rank(b"order" + post.key, seed))
    columns = {
        "id": [post.id for post in chosen],
        "text": [post.text for post in chosen],
        **{name: [""] * len(chosen) for name in labels},
        SELECTION: [RANDOM if post.key in drawn else UNCERTAIN for post in chosen],
    }
    return pa.table(columns, pa.schema(dict.fromkeys(columns, pa.string()))), counts


def _luck(key: bytes, seed: int) -> float:
    """The prefix makes this independent of the rank that later decides the post's split."""
    return float(int.from_bytes(seeded_rank(b"suggest" + key, seed)[:6]))


def _margins(model: Model, texts: list[str]) -> np.ndarray:
    """(posts, questions): how far the log odds of hate, or those of each label, are from even.

    They are the weights' own, which count the classes alike. Calibration and thresholds are left
    out, since a young project has too few hateful validation posts to fit them.
    """
    plain = model.description.model_copy(
        update={"calibration": None, "thresholds": [0.5] * len(model.classes_)}
    )
    probabilities = Model(plain, model.normalise, model.scorer).predict_proba(texts)
    if plain.multi_label:
        return np.abs(plain.label_logits(probabilities))
    return np.abs(plain.hate_margins(probabilities))[:, None]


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
    Only the least likely fifth of a class can be doubted for the model's sake. Where a post has
    several labels, a row is about one of them, which its `question` names.
    """
    rows = ClassifiedRows.of(listed, data)
    # Annotators are expected to disagree, so their votes are one label. Other repeats stay apart.
    tweets = [tweet for tweet in rows.parts[TRAINING] if tweet.text]
    votes = one_post_each([t for t in tweets if t.is_vote], [], rows.cutoff, Counter())
    posts = [tweet for tweet in tweets if not tweet.is_vote] + votes
    keys = np.array([near_duplicate_key(post.text or "").hex() for post in posts])
    params.set("train.threshold", "even")
    params.set("train.calibrate", False)
    if isinstance(rows, MultiLabelRows):
        doubts = _doubted_answers(posts, keys, rows, params, folds)
    else:
        doubts = _doubted_classes(posts, keys, rows.classes, params, folds)
    doubts.sort(key=itemgetter("p_label"))
    names = ["id", "text", *([QUESTION] if data.multi_label else []), "label", SUGGESTED]
    kinds = dict.fromkeys([*names, "p_label", "conflicts_with", WAS], pa.string())
    rounded = [doubt | {"p_label": round(doubt["p_label"], 4)} for doubt in doubts]
    return pa.Table.from_pylist(rounded, pa.schema(kinds | {"p_label": pa.float64()}))


def _doubted_classes(
    posts: list[Tweet], keys: np.ndarray, classes: list[str], params: Params, folds: int
) -> list[dict[str, Any]]:
    labels = np.array([classes.index(post.label) for post in posts])
    sizes = [len(set(keys[labels == label])) for label in range(len(classes))]
    rarest = classes[int(np.argmin(sizes))]
    if min(sizes) < (fewest := max(_FEWEST, folds)):
        raise LongtailError(
            f"the class {rarest!r} has {min(sizes)} distinct posts, and an audit needs "
            f"{fewest}; label more, or merge it or leave it out with data.label_map"
        )
    # No threshold is chosen, so it does not matter which class is hateful.
    params.set("data.hate_classes", [rarest])
    params.set("data.label_map", {name: name for name in classes})
    params.set("split.validation", max(0.1, 2 / min(sizes)))
    examples = [Tweet("", post.text, post.label) for post in posts]
    probabilities = _out_of_fold(examples, labels, keys, classes, params, folds)
    # One calibration on every post is steadier than one on each fold's few validation posts.
    probabilities = fit_calibration(probabilities, labels).apply(probabilities)
    return _doubts(posts, keys, labels, probabilities, classes)


def _doubted_answers(
    posts: list[Tweet], keys: np.ndarray, rows: MultiLabelRows, params: Params, folds: int
) -> list[dict[str, Any]]:
    """Each label is audited as a question of its own, on the posts that were judged for it."""
    truth, fewest = rows.truth(posts), max(_FEWEST, folds)
    sizes = np.array([min(len(set(keys[answers == a])) for a in (0, 1)) for answers in truth.T])
    labels, truth = list(compress(rows.classes, sizes >= fewest)), truth[:, sizes >= fewest]
    needed = f"{fewest} distinct posts with the label and {fewest} without"
    if len(labels) < 2:
        raise LongtailError(f"an audit needs two labels that each have {needed}; label more")
    if rare := [name for name in rows.classes if name not in labels]:
        log.warning("warning: not auditing %s, since that needs %s", " or ".join(rare), needed)
    params.set("data.join_labels", "separate")
    params.set("data.hate_classes", labels)
    params.set("split.validation", max(0.1, 2 / int(sizes.max())))
    examples = []
    for post, row in zip(posts, truth.tolist(), strict=True):
        given = {name: None if np.isnan(a) else a for name, a in zip(labels, row, strict=True)}
        examples.append(Tweet("", post.text, post.label, answers=given))
    strata = rarest_labels(truth)
    strata[np.bincount(strata)[strata] < folds] = np.bincount(strata).argmax()
    probabilities = _out_of_fold(examples, strata, keys, labels, params, folds)
    probabilities = fit_label_calibration(probabilities, truth).apply(probabilities)
    doubts = []
    for name, answers, yes in zip(labels, truth.T, probabilities.T, strict=True):
        known, both = ~np.isnan(answers), np.column_stack([1 - yes, yes])
        judged = list(compress(posts, known)), keys[known], answers[known].astype(int), both[known]
        doubts += [doubt | {QUESTION: name} for doubt in _doubts(*judged, [NO, YES])]
    return doubts


def _doubts(
    posts: list[Tweet],
    keys: np.ndarray,
    labels: np.ndarray,
    probabilities: np.ndarray,
    classes: list[str],
) -> list[dict[str, Any]]:
    ids = [post.id or str(post.row) for post in posts]
    p_label, likeliest = probabilities[np.arange(len(posts)), labels], probabilities.argmax(axis=1)
    conflicts = _conflicts(keys.tolist(), labels, ids)
    order = np.argsort(p_label, kind="stable")
    disputed = likeliest != labels
    for label in range(len(classes)):
        members = order[labels[order] == label]
        disputed[members[int(_MOST_DOUBTED * len(members)) :]] = False
    return [
        {
            "id": ids[row],
            "text": posts[row].text,
            "label": classes[labels[row]],
            SUGGESTED: classes[likeliest[row]],
            "p_label": float(p_label[row]),
            "conflicts_with": conflicts[row],
            WAS: classes[labels[row]],  # so that an edit can be told from no edit
        }
        for row in order.tolist()
        if disputed[row] or conflicts[row]
    ]


def _out_of_fold(
    posts: Sequence[Tweet],
    strata: np.ndarray,
    keys: np.ndarray,
    classes: list[str],
    params: Params,
    folds: int,
) -> np.ndarray:
    """Uncalibrated probabilities (posts, classes). Near-duplicates share a fold."""
    from sklearn.model_selection import StratifiedGroupKFold

    from longtail.api import fit_posts  # slow to import, and `suggest` does not train

    probabilities = np.zeros((len(posts), len(classes)))
    splitter = StratifiedGroupKFold(folds, shuffle=True, random_state=params.get("seed", int))
    for number, (rest, held) in enumerate(splitter.split(strata, strata, keys), start=1):
        log.info("fold %d of %d", number, folds)
        model = fit_posts({TRAINING: [posts[row] for row in rest]}, params)
        columns = [classes.index(name) for name in model.classes_]
        probabilities[np.ix_(held, columns)] = model.predict_proba(
            posts[row].text or "" for row in held
        )
    return probabilities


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
        if head.multi_label:
            log.info("Write 1 or 0 under each label. An empty cell means that nobody judged it.")
        return
    tasks = posts.select(["id", "text", SELECTION]).to_pylist()
    write_json(target, [{"data": task} for task in tasks])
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
