"""The settings that were added after a release, each with the value that keeps the old behaviour.

A model folder or a project that lacks such a setting gets the value here, and not the default in
params.yaml. Keys are dotted as in `dvc exp run -S`. For example, a `pooling` setting for `bert`
that defaults to `mean` would need the entry `"model.bert.pooling": "first_token"`.
"""

from collections.abc import Mapping
from typing import Any

# tests/test_compatibility.py fails if params.yaml has a key that neither this nor a release has.
EARLIER_VALUES: dict[str, Any] = {
    "data.sources": {},
    "data.language": "en",
    "data.training_only_path": None,
    "data.split_column": None,
    "data.own_split": False,
    "data.cutoff": None,
    "data.join_labels": "any",
    "data.file_per_annotator": False,
    "train.soft_labels": False,
    "train.start_from": None,
    "train.long_posts": "truncate",
    "train.source_offsets": True,
    "train.shared_classes": "whole",
    "train.dressing": 0.0,
    "train.flag_rate": 0.01,
    "train.precision_at_prevalence": 0.5,
    "student.train": True,
    "behaviour.dressing": False,
    "behaviour.dressing_posts": 300,
    "behaviour.everyday": False,
    "behaviour.everyday_tweets": 5000,
}


def with_earlier_values(block: str, stored: Mapping[str, Any]) -> dict[str, Any]:
    """The `stored` settings of a block such as `model.cnn`, and those added since."""
    places = ((*key.rpartition("."), value) for key, value in EARLIER_VALUES.items())
    return {name: value for parent, _, name, value in places if parent == block} | dict(stored)
