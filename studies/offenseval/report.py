"""Write the paper's Tables 1 to 3 and Figure 2, with the teacher beside the student."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

from longtail.core import metrics
from longtail.core.files import read_json, write_json, write_text
from longtail.core.params import Params
from longtail.core.shards import read_manifest, read_shards
from longtail.core.splits import Splits
from longtail.evaluation.metrics import solid_agreement
from longtail.evaluation.predictions import Predictions, paired_estimates
from longtail.evaluation.results import confusion_rows, majority_class, read_predictions
from longtail.models.folder import TRAINING_RECORD, read_description, trained_roles
from longtail.reports.document import Table
from longtail.reports.plots import draw_confusion
from longtail.text.markup import HASHTAG, unescape
from longtail.text.vector_sources import DownloadSource
from longtail.training.recipe import Recipe, StudentSettings, read_recipe
from stages.stage import run
from studies.reports import INTERVALS, departures_note, describe_vectors, study_report
from studies.settings import pretrainings

_PAPER_POOL_SIZE = 9_075_418
_PAPER_POOL_MEANS = {
    "Words a tweet": 15.64,
    "Function words a tweet": 5.61,
    "Hashtags a tweet": 0.08,
}
# The paper's settings.
_GLOVE = DownloadSource(kind="download", name="glove-twitter-50")
_EPOCHS, _STUDENT_EPOCHS, _LEARNING_RATE = 20, 2, 1e-3
# Macro F1 in the paper's Tables 2 and 3.
_PAPER_MACRO_F1 = {
    "olid": {"cnn_bilstm": 0.44, "dme": 0.40, "cdme": 0.45, "bert": 0.76},
    "offenseval2020": {"student": 0.89},
}
_MAJORITY = "always the majority"


def pool_table(tweets: Iterable[str]) -> Table:
    totals, size = Counter[str](), 0
    for text in map(unescape, tweets):
        words = text.lower().split()
        function_words = sum(word in ENGLISH_STOP_WORDS for word in words)
        counts = (len(words), function_words, len(HASHTAG.findall(text)))
        totals.update(dict(zip(_PAPER_POOL_MEANS, counts, strict=True)))
        size += 1
    rows = [
        [name, totals[name] / size if size else None, paper]
        for name, paper in _PAPER_POOL_MEANS.items()
    ]
    return Table(
        "table_1",
        "Table 1: the pool",
        ["Measure", "Here", "Paper"],
        [["Tweets", size, _PAPER_POOL_SIZE], *rows],
        [
            "A word is a run of characters between spaces in the raw tweet.",
            "Departures from the paper: function words are scikit-learn's stop words, not NLTK's; "
            "the pool has lost its repeats, and the near-duplicates of labelled tweets.",
        ],
    )


def departures(params: Params, candidates: Sequence[str], teacher: str, pool_size: int) -> str:
    differences = [
        "the split is drawn here, with near-duplicates kept together",
        "the teacher is chosen on validation, not on test",
        "pseudo-labelled tweets get no class weights",
    ]
    for arch in candidates:
        recipe = read_recipe(params, arch)
        differences += _of_recipe(recipe)
        for name in recipe.vector_sources():
            vectors = pretrainings(params)[name]
            if vectors.source != _GLOVE:
                differences.append(f"{name} is {describe_vectors(vectors)}")
    if pool_size != _PAPER_POOL_SIZE:
        differences.append(f"the pool has {pool_size:,} tweets, not {_PAPER_POOL_SIZE:,}")
    student = read_recipe(params, teacher, params.get("student", StudentSettings))
    epochs = student.settings.get("epochs", _STUDENT_EPOCHS)
    if epochs != _STUDENT_EPOCHS:
        differences.append(f"the student's epochs are {epochs}, not {_STUDENT_EPOCHS}")
    return departures_note(differences)


def _of_recipe(recipe: Recipe) -> Iterator[str]:
    arch, settings = recipe.arch, recipe.settings
    if recipe.class_weights != "balanced":
        yield f"class weights are {recipe.class_weights}, not balanced"
    if recipe.loop:
        yield "batches hold tweets of similar length, padding is masked and gradients are clipped"
        if settings["weight_decay"]:
            yield f"{arch} has a weight decay of {settings['weight_decay']:g}"
        if settings["warmup"] is not None:
            yield f"{arch}'s learning rate warms up, then falls to zero"
        if recipe.loop.patience or recipe.loop.keep == "best":
            yield "validation chooses the epoch"
        if settings["epochs"] != _EPOCHS:
            yield f"{arch}'s epochs are {settings['epochs']}, not {_EPOCHS}"
        if settings["learning_rate"] != _LEARNING_RATE:
            yield f"{arch}'s learning rate is {settings['learning_rate']:g}, not {_LEARNING_RATE:g}"
    if settings.get("frozen_layers") is not None:
        yield f"{arch}'s embeddings and lowest {settings['frozen_layers']} layers are frozen"
    if arch in ("dme", "cdme"):
        yield "dme and cdme sum their weighted sources, as Kiela et al. do"


def class_table(name: str, title: str, outcomes: Mapping[str, Predictions], note: str) -> Table:
    rows = [[model, *row] for model, outcome in outcomes.items() for row in _class_rows(outcome)]
    header = ["Model", "Class", "Precision", "Recall", "F1", "Tweets"]
    return Table(name, title, header, rows, [note])


def _class_rows(outcome: Predictions) -> Iterator[list[object]]:
    matrix = outcome.matrix
    scores = np.column_stack(list(metrics.per_class(matrix).values()))
    sizes = matrix.sum(axis=1)
    for name, row, size in zip(outcome.classes, scores.tolist(), sizes.tolist(), strict=True):
        yield [name, *row, size]
    counted = (sizes + matrix.sum(axis=0)) > 0
    for name, weights in (("macro", counted), ("weighted", sizes)):
        yield [name, *np.average(scores, axis=0, weights=weights).tolist(), int(sizes.sum())]


def interval_table(
    outcomes: Mapping[str, Mapping[str, Predictions]], majority: int, teacher: str, note: str
) -> Table:
    """`outcomes` is keyed by test set, then by model. `teacher` is the chosen architecture."""
    rows = []
    for test, models in outcomes.items():
        first = next(iter(models.values()))
        scores = paired_estimates({_MAJORITY: first.always(majority), **models})
        control = scores["teacher" if "teacher" in scores else teacher]["macro_f1"]
        for name, estimates in scores.items():
            score = estimates["macro_f1"]
            change = None if score is control else score - control
            rows.append([test, name, _PAPER_MACRO_F1.get(test, {}).get(name), score, change])
    header = ["Test set", "Model", "Paper", "Macro F1", "Less the teacher's"]
    notes = [f"The teacher is {teacher}, chosen on validation.", INTERVALS, note]
    return Table("macro_f1", "Macro F1 beside the paper's", header, rows, notes)


def _read_outcomes(out: Path) -> dict[str, dict[str, Predictions]]:
    """By test set, then by model. The drawn test comes first, and the student's comes last."""
    splits = Splits.load(out / "data/splits")
    return {
        test: {
            name: read_predictions(
                splits,
                test,
                pq.ParquetFile(out / f"data/predictions/{test}/{name}.parquet").read(),
                read_description(out / "data/predictions" / name),
            )
            for name in names
        }
        for test, names in read_json(out / "data/predictions/models.json").items()
    }


def _majority(out: Path) -> int:
    splits = Splits.load(out / "data/splits")
    return majority_class(splits, splits.name)


def study_tables(params: Params, out: Path) -> list[Table]:
    outcomes, pool = _read_outcomes(out), out / "data/pool"
    selection, roles = read_json(out / "metrics/selection.json"), trained_roles(out / "models")
    candidates, teacher = list(selection["candidates"]), selection["teacher"]
    note = departures(params, candidates, teacher, read_manifest(pool)["rows"])
    drawn, last = next(iter(outcomes)), list(outcomes)[-1]
    competed = {arch: outcomes[drawn][arch] for arch in candidates}
    final = {role: outcomes[last][role] for role in roles}
    return [
        interval_table(outcomes, _majority(out), teacher, note),
        pool_table(t for shard in read_shards(pool, ["text"]) for t in shard["text"].to_pylist()),
        class_table("table_2", f"Table 2: the candidates on {drawn}", competed, note),
        class_table("table_3", f"Table 3: teacher and student on {last}", final, note),
    ]


def main(params: Params, out: Path) -> None:
    outcomes, pool, roles = _read_outcomes(out), out / "data/pool", trained_roles(out / "models")
    majority = _majority(out)
    scores = {
        test: {n: o.headlines() | o.majority_scores(majority) for n, o in each.items()}
        for test, each in outcomes.items()
    }
    write_json(out / "metrics/scores.json", metrics.rounded(scores))
    labelled = zip(
        read_shards(pool, ["average"]), read_shards(out / "data/pseudo_labels"), strict=True
    )
    records = {role: read_json(folder / TRAINING_RECORD) for role, folder in roles.items()}
    details = {"training": records, "solid_agreement": metrics.rounded(solid_agreement(labelled))}
    write_json(out / "metrics/details.json", details)

    last = list(outcomes)[-1]
    keys = ("test_set", "role", "actual", "predicted", "tweets", "share")
    cells = [
        dict(zip(keys, map(str, (last, role, *row)), strict=True))
        for role in roles
        for row in confusion_rows(outcomes[last][role])
    ]
    draw_confusion(out / "plots/confusion.png", cells)
    tables = study_tables(params, out)
    report = study_report("Suryawanshi et al. (2020)", tables, out / "plots")
    write_text(out / "metrics/report.md", report)
    print(tables[0].markdown())


if __name__ == "__main__":
    run(main)
