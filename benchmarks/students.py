"""Set macro F1 against labelling rate for a teacher's engines, its student, and two libraries.

    python -m benchmarks.students . engines.json kept --model baseline=models/baseline -o speed.png

The first argument is a pipeline run's folder, with its teacher, student and pseudo-labels. The next
two come from `benchmarks.labelling --keep`, which timed the engines. Every other longtail model is
timed here, as the whole command `longtail label`. fastText and model2vec learn from the student's
rows, get the best threshold on validation, and are timed on text that is already in memory. They
are no dependencies: pip install fasttext-numpy2 'model2vec[train]' 'skeletoken<0.7'
"""

import argparse
import json
import os
import tempfile
import time
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow.parquet as pq
from sklearn.metrics import f1_score

import longtail
from benchmarks.labelling import time_command
from benchmarks.tweets import distinct_texts
from longtail.core import hardware
from longtail.core.files import read_json
from longtail.core.splits import Splits
from longtail.labeller import records
from longtail.labeller.records import unpack
from longtail.labeller.worker import Labeller, WorkerConfig
from longtail.models.folder import read_description
from longtail.reports.plots import PALETTE, picture
from longtail.text.markup import tokens
from longtail.text.profiles import normaliser

Predict = Callable[[list[str]], np.ndarray]  # from raw texts to class indices or to P(class 1)
_JOB_SECONDS, _MOST_ROWS = 40, 600_000  # a model is timed on a job of about that length
_AIM = 9e6 / (20 * 60)
_GROUPS = {"engine": "The teacher's engines", "model": "Models", "peer": "Other libraries"}
_read = normaliser("robust")


def macro_f1s(predict: Predict, splits: Splits) -> dict[str, float]:
    return {
        name: round(f1_score(test["label"], predict(test["text"].to_pylist()), average="macro"), 4)
        for name, test in splits.tests.items()
    }


def engine_figures(teacher: Path, kept: Path, splits: Splits) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as scratch:
        models = kept / records.MODELS
        engine = unpack(models.read_bytes(), Path(scratch)) if models.exists() else None
        labeller = Labeller(WorkerConfig(teacher, "cpu", "auto", engine=engine))
    decide = read_description(teacher).decide
    return macro_f1s(lambda texts: decide(labeller.label(texts).probabilities), splits)


def model_figures(folder: Path, texts: list[str], splits: Splits) -> dict[str, float]:
    model: Any = longtail.load(folder, device="cpu")
    start = time.perf_counter()
    scores = macro_f1s(lambda own: model.decide(model.predict_proba(own)), splits)
    guess = sum(map(len, splits.tests.values())) / (time.perf_counter() - start)
    rows = min(_MOST_ROWS, int(round(_JOB_SECONDS * guess * 1.5, -3)))
    # Each copy ends in its number, so that none is scored as another's duplicate.
    job = [f"{texts[n % len(texts)]} {n // len(texts) or ''}" for n in range(rows)]
    with tempfile.TemporaryDirectory() as scratch:
        seconds = time_command(folder, job, Path(scratch, "labelled"), ["--device", "cpu"])
    return {"timed_on": rows, "per_second": round(rows / seconds), **scores}


def fit_fasttext(texts: list[str], labels: np.ndarray, _: Splits) -> Predict:
    def words(text: str) -> str:
        return " ".join(tokens(_read(text).lower(), "robust"))

    with tempfile.NamedTemporaryFile("w", encoding="utf-8") as file:
        file.writelines(f"__label__{n} {words(t)}\n" for t, n in zip(texts, labels, strict=True))
        file.flush()
        options = {"wordNgrams": 2, "minn": 3, "maxn": 5, "epoch": 10, "lr": 0.3, "dim": 50}
        model = import_module("fasttext").train_supervised(
            file.name, thread=2, verbose=0, **options
        )

    def predict(own: list[str]) -> np.ndarray:
        pairs = zip(*model.predict(list(map(words, own))), strict=True)
        return np.array([p[0] if names[0] == "__label__1" else 1 - p[0] for names, p in pairs])

    return predict


def fit_model2vec(texts: list[str], labels: np.ndarray, splits: Splits) -> Predict:
    static = import_module("model2vec.distill").distill("sentence-transformers/all-MiniLM-L6-v2")
    kind = import_module("model2vec.train").StaticModelForClassification
    classifier, validation = kind.from_static_model(model=static), splits.validation
    classifier.fit(
        list(map(_read, texts)),
        list(map(str, labels)),
        X_val=list(map(_read, validation["text"].to_pylist())),
        y_val=list(map(str, validation["label"].to_pylist())),
        batch_size=512,
        max_epochs=5,
        device="cpu",
    )
    served = classifier.to_pipeline()
    return lambda own: served.predict_proba(list(map(_read, own)), use_multiprocessing=False)[:, 1]


def peer_figures(probability: Predict, texts: list[str], splits: Splits) -> dict[str, float]:
    found, true = probability(splits.validation["text"].to_pylist()), splits.validation["label"]
    threshold = max(np.arange(1, 50) / 50, key=lambda t: f1_score(true, found > t, average="macro"))
    start = time.perf_counter()
    probability(texts)
    rate = round(len(texts) / (time.perf_counter() - start))
    scores = macro_f1s(lambda own: probability(own) > threshold, splits)
    return {"timed_on": len(texts), "per_second": rate, **scores}


def draw(target: Path, rows: dict[str, dict[str, Any]], tests: list[str], cpu: str) -> None:
    title = f"Macro F1 against labelling rate, on {os.cpu_count()} cores of an {cpu}"
    with picture(target, title, 1, len(tests), (5.2, 3.8)) as grid:
        for axes, test in zip(grid.flat, tests, strict=True):
            teacher = rows["exact"][test]
            axes.axhspan(teacher - 0.02, teacher + 0.02, color="#eeeeee", label="Teacher ± 0.02")
            axes.axvline(_AIM, color="#777777", linestyle=":", label="9M tweets in 20 minutes")
            for (group, words), colour, marker in zip(
                _GROUPS.items(), PALETTE, "os^", strict=False
            ):
                own = {name: row for name, row in rows.items() if row["group"] == group}
                points = [(row["per_second"], row[test]) for row in own.values()]
                axes.scatter(*zip(*points, strict=True), c=colour, marker=marker, label=words)
                for number, (name, point) in enumerate(zip(own, points, strict=True)):
                    below = number % 2 != (group == "engine")
                    place = {"xytext": (0, -13 if below else 6), "textcoords": "offset points"}
                    axes.annotate(name, point, ha="center", **place)
            axes.set(xscale="log", xlabel="Tweets a second", ylabel="Macro F1", title=test)
            axes.xaxis.set_major_formatter("{x:,.0f}")
            axes.margins(0.12)
        grid[0, 0].figure.legend(
            *axes.get_legend_handles_labels(), loc="outside lower center", ncols=5
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", type=Path)
    parser.add_argument("engines", type=Path)
    parser.add_argument("kept", type=Path)
    parser.add_argument("--model", action="append", default=[], help="NAME=FOLDER; may be repeated")
    parser.add_argument("--output", "-o", type=Path, required=True, help="for the picture")
    arguments = parser.parse_args()
    run, timed = arguments.run, read_json(arguments.engines)
    splits, texts = Splits.load(run / "data/splits"), distinct_texts([run / "data/pool"])
    rows: dict[str, dict[str, Any]] = {}

    def add(name: str, group: str, figures: dict[str, Any]) -> None:
        rows[name] = {"group": group, **figures}
        print(json.dumps({name: rows[name]}), flush=True)

    pseudo = pq.read_table(run / "data/pseudo_labels")
    taught = [*splits.training["text"].to_pylist(), *pseudo["text"].to_pylist()]
    labels = np.r_[
        splits.training["label"], list(map(splits.classes.index, pseudo["label"].to_pylist()))
    ]
    order = np.random.default_rng(0).permutation(len(taught))
    for name, fit in {"fastText": fit_fasttext, "model2vec": fit_model2vec}.items():
        probability = fit([taught[row] for row in order], labels[order], splits)
        add(name, "peer", peer_figures(probability, texts, splits))
    student = f"{read_description(run / 'models/student').arch} student={run / 'models/student'}"
    for name, _, folder in (given.partition("=") for given in [student, *arguments.model]):
        add(name, "model", model_figures(Path(folder), texts, splits))
    for kept in sorted(arguments.kept.iterdir(), key=lambda path: timed[path.name]["tweets"]):
        rate = {"per_second": timed[kept.name]["per_second_once_fitted"]}
        add(kept.name, "engine", rate | engine_figures(run / "models/teacher", kept, splits))
    draw(arguments.output, rows, list(splits.tests), hardware.device_model("cpu"))


if __name__ == "__main__":
    main()
