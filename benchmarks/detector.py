"""Score models on posts that neither the detector nor Detoxify has seen, label by label.

python -m benchmarks.detector detector models/detector unitary/toxic-bert

The first argument is the DVC experiment whose test sets are used. Each AUC is from
`longtail.evaluate`. A set with one question is ranked by each label that could answer it.
"""

import argparse
import gzip
import json
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from dvc.api import DVCFileSystem

import longtail
from longtail.core.console import reporting_errors
from longtail.core.splits import Splits
from longtail.datasets.catalogue import DATA_SETS
from longtail.reports.document import Grid, as_markdown

DETOXIFY_NAMES = {"hate": "identity_hate", "profanity": "obscene", "offensive": "toxic"}
_ONE_QUESTION = {
    "waseem": ("hate", "sexism", "offensive"),
    "fox_news": ("hate", "offensive"),
    "surge": ("hate", "offensive"),
}
_MODERATION = {"hate": "H", "threat": "V", "insult": "HR"}

Posts = tuple[str, list[str], dict[str, list[Any]]]  # a set's name, texts, and truth by label


def unseen_posts(splits: Splits, moderation: Path) -> Iterator[Posts]:
    for name, labels in _ONE_QUESTION.items():
        if name in splits.tests:
            table, harmful = splits.tests[name], splits.scheme(name).hate
            truth = [int(label in harmful) for label in table["label"].to_pylist()]
            yield name, table["text"].to_pylist(), dict.fromkeys(labels, truth)
    rows = list(map(json.loads, gzip.decompress(moderation.read_bytes()).splitlines()))
    answers = {label: [row.get(key) for row in rows] for label, key in _MODERATION.items()}
    yield "moderation", [row["prompt"] for row in rows], answers
    table = splits.tests["jigsaw"]
    answers = dict(zip(splits.classes, splits.truth(table).T.tolist(), strict=True))
    del answers["sexism"]
    yield "jigsaw", table["text"].to_pylist(), answers


def aucs(model: Any, posts: Posts) -> Iterator[tuple[tuple[str, str], str]]:
    name, texts, answers = posts
    own = {
        label: label if label in model.classes_ else DETOXIFY_NAMES.get(label) for label in answers
    }
    columns = {own[label]: truth for label, truth in answers.items() if own[label]}
    scores = longtail.evaluate(model, texts, columns)["labels"]
    for label in filter(own.get, answers):
        yield (
            (name, label),
            "{value:.3f} ({low:.3f} to {high:.3f})".format(**scores[own[label]]["auc"]),
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("revision", help="a DVC experiment or a commit")
    parser.add_argument("models", nargs="+")
    arguments = parser.parse_args()
    files = DVCFileSystem(rev=arguments.revision)
    with tempfile.TemporaryDirectory() as run:
        files.get("data/splits", f"{run}/splits", recursive=True)
        files.get(f"data/raw/gold/{DATA_SETS['moderation'].file}", f"{run}/moderation")
        sets = list(unseen_posts(Splits.load(Path(run, "splits")), Path(run, "moderation")))
    models = (longtail.load(name, precision="auto") for name in arguments.models)
    columns = [dict(cell for posts in sets for cell in aucs(model, posts)) for model in models]
    keys = [(name, label) for name, _, answers in sets for label in answers]
    rows = [[*key, *(column.get(key) for column in columns)] for key in keys]
    print(as_markdown([Grid(["Set", "Label", *arguments.models], rows)]))


if __name__ == "__main__":
    with reporting_errors():
        main()
