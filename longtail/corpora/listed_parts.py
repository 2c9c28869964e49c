"""A labelled set's rows, sorted into the parts that its files put them in."""

from collections.abc import Sequence
from pathlib import Path

from longtail.corpora import catalogue_rows
from longtail.corpora.catalogue import DATA_SETS, DataSet
from longtail.corpora.data_settings import DataSettings
from longtail.corpora.labelled_rows import Tweet, read_user_files, without_missing_labels
from longtail.corpora.tables.layout import Layout

# A test set's key is its name, which these cannot be.
TRAINING, VALIDATION = "", " validation"

Listed = dict[str, list[list[Tweet]]]  # for each part, the rows of each of its files


def read_parts(settings: DataSettings, raw: Path, layout: Layout) -> Listed:
    """`layout` describes the user's own files."""

    def read_own(paths: Sequence[Path]) -> list[list[Tweet]]:
        classes = [*settings.label_map, *(settings.hate_classes or ())]
        return without_missing_labels(read_user_files(paths, layout), classes)

    paths = settings.own_paths()
    if data_set := DATA_SETS.get(settings.name):
        parts = _catalogue_parts(settings.name, data_set, raw)
    else:
        parts = _by_own_split(read_own(paths["training"]), settings.name)
    if paths["test"]:
        parts[settings.name] = read_own(paths["test"])
    return parts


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
    """Rows go where their split column says. Without one, all are for training."""
    parts: Listed = {TRAINING: []}
    for split, part in {"training": TRAINING, "validation": VALIDATION, "test": test_name}.items():
        own = [[tweet for tweet in file if tweet.split == split] for file in files]
        if any(own):
            parts[part] = own
    return parts
