"""Public sets as lists of texts and labels, for the benchmarks of the labelling loop."""

import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from longtail.core.params import Params
from longtail.datasets.downloads import FetchSettings, locate, public_files
from longtail.datasets.gold import load_gold
from longtail.datasets.hydration.settings import Sources
from longtail.datasets.settings import data_settings
from longtail.text.duplicates import near_duplicate_key

HATEFUL, OTHER = "hate", "none"
_TEST_SHARE = 0.2


class Posts(NamedTuple):
    texts: np.ndarray
    labels: np.ndarray

    def take(self, rows: np.ndarray) -> "Posts":
        return Posts(self.texts[rows], self.labels[rows])


def training_and_test(name: str) -> tuple[Posts, Posts]:
    """A set without an official test gives a fifth of its posts, chosen by their hashes."""
    settings = data_settings(name)
    mirrors = Params(Path("params.yaml")).get("fetch", FetchSettings).mirror_folders()
    with tempfile.TemporaryDirectory() as raw:
        for file in settings.catalogue_files():
            Path(raw, file).parent.mkdir(parents=True, exist_ok=True)
            Path(raw, file).symlink_to(locate(public_files()[file], mirrors).resolve())
        gold, _ = load_gold(settings, Path(raw), Sources([], 0), 0.0)

    def posts(table: pa.Table) -> Posts:
        hateful = np.isin(table["label"].to_numpy(), gold.scheme(name).hate)
        return Posts(np.array(table["text"].to_pylist(), object), np.where(hateful, HATEFUL, OTHER))

    training = posts(gold.training)
    if gold.tests:
        return training, posts(gold.tests[name])
    held = np.array(
        [near_duplicate_key(text)[0] < int(256 * _TEST_SHARE) for text in training.texts]
    )
    return training.take(~held), training.take(held)
