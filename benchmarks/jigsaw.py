"""Models of Jigsaw's six labels beside Detoxify's, on comments that none of them has seen.

    python -m benchmarks.jigsaw JIGSAW WORK files
    python -m benchmarks.jigsaw JIGSAW WORK trained [--hidden 0.3] [-S KEY=VALUE]...
    python -m benchmarks.jigsaw JIGSAW WORK student MODEL

JIGSAW has `train.*.csv` and `test.*.csv` with the six columns, and `by_label/LABEL_comments.csv`
with every training comment that has one of five labels.

`files` writes train.csv, test.csv and the unlabelled pool.csv into WORK, for a project that distils
Detoxify's model. `trained` fits MiniLM to train.csv with a share of its answers hidden at random,
and gives each label's AUC. `student` gives a model's F1 against Detoxify's flags, and both rates.
"""

import argparse
import csv
import json
import time
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.metrics import f1_score, roc_auc_score

import longtail
from longtail.cli.options import setting
from longtail.core.files import write_csv

DETOXIFY = "unitary/toxic-bert@4d6c22e74ba2fdd26bc4f7238f50766b045a0d94"
LABELS = ["identity_hate", "threat", "severe_toxic", "insult", "obscene", "toxic"]
_RAREST = LABELS[:2]  # their further comments are trained on; the other labels' make the pool

Comments = dict[str, dict[str, str]]  # by ID


def read(folder: Path, pattern: str) -> Comments:
    comments: Comments = {}
    for file in sorted(folder.glob(pattern)):
        with file.open(encoding="utf-8", newline="") as stream:
            comments |= {row["id"]: row for row in csv.DictReader(stream)}
    return comments


def parts(jigsaw: Path) -> dict[str, Comments]:
    """A comment that only `by_label` lists has a gap for `toxic`."""
    training, pool = read(jigsaw, "train.*.csv"), Comments()
    having = {label: read(jigsaw, f"by_label/{label}_comments.csv") for label in LABELS[:-1]}
    for label, comments in having.items():
        for key, row in comments.items():
            if key not in training and key not in pool:
                answers = {name: str(int(key in having[name])) for name in having}
                (training if label in _RAREST else pool)[key] = row | answers | {"toxic": ""}
    return {"train": training, "test": read(jigsaw, "test.*.csv"), "pool": pool}


def arrays(comments: Comments) -> tuple[list[str], np.ndarray]:
    truth = [[float(row[label] or "nan") for label in LABELS] for row in comments.values()]
    return [row["comment_text"] for row in comments.values()], np.array(truth)


def scored(model: Any, texts: list[str]) -> tuple[np.ndarray, np.ndarray, float]:
    """Probabilities and flags in the order of LABELS, and comments a second."""
    start = time.perf_counter()
    probabilities = model.predict_proba(texts)
    rate = len(texts) / (time.perf_counter() - start)
    order = list(map(list(model.classes_).index, LABELS))
    return probabilities[:, order], model.description.flags(probabilities)[:, order], rate


def aucs(truth: np.ndarray, probabilities: np.ndarray) -> dict[str, float]:
    each = roc_auc_score(truth, probabilities, average=None)
    return dict(zip([*LABELS, "mean"], np.r_[each, each.mean()].round(4).tolist(), strict=True))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jigsaw", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("part", choices=["files", "trained", "student"])
    parser.add_argument("model", nargs="?")
    parser.add_argument("--hidden", type=float, default=0)
    parser.add_argument("-S", action="append", default=[], dest="settings")
    options = parser.parse_args()
    comments = parts(options.jigsaw)
    tests, truth = arrays(comments["test"])
    result: dict[str, Any] = {name: len(part) for name, part in comments.items()}
    if options.part == "files":
        for name, part in comments.items():
            columns = ["id", "comment_text", *(LABELS if name != "pool" else [])]
            rows = ([row[column] for column in columns] for row in part.values())
            write_csv(options.work / f"{name}.csv", columns, rows)
    elif options.part == "trained":
        texts, answers = arrays(comments["train"])
        answers[np.random.default_rng(0).random(answers.shape) < options.hidden] = np.nan
        labels = dict(zip(LABELS, answers.T, strict=True))
        model = longtail.fit(texts, labels, "bert", **dict(map(setting, options.settings)))
        model.save(options.work / f"hidden-{options.hidden:g}")
        result["auc"] = aucs(truth, scored(model, tests)[0])
    else:
        student, teacher = (scored(longtail.load(n), tests) for n in (options.model, DETOXIFY))
        f1s = f1_score(teacher[1], student[1], average=None).round(3).tolist()
        result["f1_against_detoxify"] = dict(zip(LABELS, f1s, strict=True))
        result["detoxify_flags"] = dict(zip(LABELS, teacher[1].sum(axis=0).tolist(), strict=True))
        result["test_posts"] = dict(zip(LABELS, truth.sum(axis=0).tolist(), strict=True))
        for name, (probabilities, _, rate) in {"student": student, "detoxify": teacher}.items():
            result[name] = {"auc": aucs(truth, probabilities), "comments_a_second": round(rate, 1)}
    print(json.dumps(result, indent=2))


if __name__ == "__main__":
    main()
