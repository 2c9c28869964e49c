"""A labelled set's rows, sorted into the parts that its files put them in."""

from collections.abc import Callable
from itertools import chain
from pathlib import Path

from longtail.corpora import catalogue_rows
from longtail.corpora.catalogue import DATA_SETS, DataSet
from longtail.corpora.data_settings import CUSTOM, DataSettings
from longtail.corpora.label_cells import are_scores, cut_off, without_missing_labels
from longtail.corpora.labelled_rows import settled
from longtail.corpora.tables.layout import Layout
from longtail.corpora.tweets import Tweet
from longtail.corpora.user_files import UserFile, read_labelled
from longtail.runtime.console import log

# A test set's key is its name, which these cannot be.
TRAINING, VALIDATION, TRAINING_ONLY = "", " validation", " training only"

Listed = dict[str, list[list[Tweet]]]  # for each part, the rows of each of its files


def read_parts(
    settings: DataSettings,
    raw: Path,
    layout: Layout,
    on_file: Callable[[UserFile], object] = lambda _: None,
) -> Listed:
    """`layout` describes the user's own files."""

    def read_own(key: str) -> list[Tweet]:
        own_split = settings.own_split if key == "path" else None
        paths, join = settings.paths(key), settings.join_labels
        read = read_labelled(paths, layout, join, own_split, settings.cutoff)
        for file in read:
            on_file(file)
        rows = chain(*without_missing_labels([f.tweets for f in read], settings.named_labels))
        return [_as_vote(row) if settings.file_per_annotator else row for row in rows]

    keys = [key for key in ("path", "training_only_path", "test_path") if getattr(settings, key)]
    sets = settled({key: read_own(key) for key in keys}, settings.label_map)
    own: Listed = {}
    if settings.path:
        rows = sets["path"]
        splits = {tweet.split for tweet in rows if tweet.label and not tweet.replaced}
        if splits and "training" not in splits:
            log.warning("%s marks no row for training, so its split is not used", settings.source)
            rows = [tweet._replace(split="training") for tweet in rows]
        own = _by_own_split([rows], settings.name)
    if settings.training_only_path:
        own[TRAINING_ONLY] = [sets["training_only_path"]]
    if settings.test_path:
        name = "sample" if settings.name == "sample" else CUSTOM
        own[f"{name}_test_path" if name in own else name] = [sets["test_path"]]
    labels = (tweet.label for files in own.values() for tweet in chain(*files))
    if (cutoff := settings.cutoff) is not None and are_scores(labels, settings.named_labels):
        own = {part: [[cut_off(t, cutoff) for t in f] for f in own[part]] for part in own}
    data_set = DATA_SETS.get(settings.name)
    return (_catalogue_parts(settings.name, data_set, raw) if data_set else {}) | own


def _as_vote(row: Tweet) -> Tweet:
    """With a file for each annotator, the files count as one, apart from any corrections."""
    if row.corrects is not None:
        return row
    return row._replace(file="", is_vote=True, annotator=row.annotator and row.file + row.annotator)


def is_users(part: str, settings: DataSettings) -> bool:
    """Whether the part's rows are from the user's files, and not from the catalogue's."""
    return settings.name == CUSTOM or part in (TRAINING_ONLY, CUSTOM, "sample")


def _catalogue_parts(name: str, data_set: DataSet, raw: Path) -> Listed:
    rows = catalogue_rows.read_catalogue_training(data_set, raw)
    if data_set.test_only:
        return {TRAINING: [], name: [rows]}
    parts = _by_own_split([rows], name)
    official = {VALIDATION: data_set.validation} if data_set.validation else {}
    for part, files in (official | dict(data_set.tests)).items():
        parts[part] = [catalogue_rows.read_catalogue_test(files, raw, data_set)]
    return parts


def _by_own_split(files: list[list[Tweet]], test_name: str) -> Listed:
    """Rows go where their files say. Otherwise, all are for training."""
    parts: Listed = {TRAINING: []}
    for split, part in {"training": TRAINING, "validation": VALIDATION, "test": test_name}.items():
        own = [[tweet for tweet in file if tweet.split == split] for file in files]
        if any(own):
            parts[part] = own
    return parts
