"""`evaluate` and `fit`, from the command line and from Python."""

import csv
import gc
import json
import re
import shutil

import numpy as np
import pyarrow as pa
import pytest
from sklearn import metrics

import longtail
from longtail.core.errors import LongtailError
from longtail.core.files import write_csv
from longtail.core.params import Params
from longtail.evaluation.labelled_posts import scheme_for
from longtail.evaluation.thresholds import ThresholdCurve, ThresholdTarget
from longtail.models.folder import Description
from longtail.models.model import Model
from longtail.reports.evaluation import evaluation_markdown
from longtail.training.recipe import StartingModel, read_recipes
from longtail.training.trainer import class_shares
from tests.building import ROOT, assert_one_line_error, command, module, sample_rows

ROWS = sample_rows()
TEXTS, LABELS = [row["text"] for row in ROWS], [row["label"] for row in ROWS]
# Every fifth label is wrong, so that no score is perfect.
NOISY = [label if n % 5 else {"NOT": "OFF", "OFF": "NOT"}[label] for n, label in enumerate(LABELS)]
THREE = Description.of(
    arch="linear",
    settings={},
    classes=["neither", "offensive", "hate"],
    hate_classes=["hate"],
    thresholds=[0.5, 0.2, 0.3],
)


def write(path, labels):
    with path.open("w", encoding="utf-8", newline="") as stream:
        csv.writer(stream).writerows(
            [("text", "label"), *zip(TEXTS[520:], labels[520:], strict=True)]
        )
    return path


@pytest.fixture(scope="module")
def model(trained):
    return longtail.load(trained("linear"))


def test_the_scores_are_scikit_learns(model, trained, tmp_path):
    mine = [{"OFF": "rude", "NOT": "fine"}[label] for label in NOISY]
    file, mapping = (
        write(tmp_path / "a.csv", mine),
        ["--label-map", "rude=OFF", "--label-map", "fine=not"],
    )
    assert_one_line_error(command("evaluate", trained("linear"), file), "--label-map")
    found = json.loads(command("evaluate", trained("linear"), file, *mapping, "--json").stdout)
    true, predicted = NOISY[520:], model.predict(TEXTS[520:])
    hateful, scores = np.equal(true, "OFF"), model.predict_proba(TEXTS[520:])[:, 1]
    expected = {
        "rows": 80,
        "macro_f1": metrics.f1_score(true, predicted, average="macro"),
        "hate_f1": metrics.f1_score(true, predicted, pos_label="OFF"),
        "precision": metrics.precision_score(true, predicted, pos_label="OFF"),
        "recall": metrics.recall_score(true, predicted, pos_label="OFF"),
        "auc": metrics.roc_auc_score(hateful, scores),
        "average_precision": metrics.average_precision_score(hateful, scores),
    }
    assert {key: found[key] for key in expected} == pytest.approx(expected)
    assert found["intervals"]["hate_f1"][0] < found["hate_f1"] < found["intervals"]["hate_f1"][1]
    for row in found["thresholds"]:
        assert row["recall"] == pytest.approx((scores[hateful] > row["threshold"]).mean())
    assert found == longtail.evaluate(
        model, TEXTS[520:], mine[520:], label_map={"rude": "OFF", "fine": "NOT"}
    )


def test_posts_that_the_model_trained_on_get_a_warning(model):
    found = longtail.evaluate(model, TEXTS[:100], LABELS[:100])
    assert found["trained_on"] == 100
    assert "cannot show" in found["verdict"]


def test_a_file_of_harmless_posts_alone_gives_the_flag_rate(model):
    found = longtail.evaluate(model, TEXTS[520:], ["NOT"] * 80)
    assert found["flag_rate"] == (model.predict(TEXTS[520:]) == "OFF").mean()
    assert (found["recall"], found["auc"], found["thresholds"][0]["recall"]) == (None, None, None)


def test_a_chosen_threshold_is_saved_to_a_copy_or_passed_to_predict(trained, tmp_path):
    file, copy = write(tmp_path / "a.csv", NOISY), tmp_path / "copy"
    before = (trained("linear") / "longtail.json").read_bytes()
    said = command(
        "evaluate", trained("linear"), file, "--for-recall", "0.95", "--save", copy
    ).stdout
    assert "(in use)" in said
    assert (trained("linear") / "longtail.json").read_bytes() == before
    saved = longtail.load(copy)
    labels = saved.predict(TEXTS[520:])
    assert 0.95 <= metrics.recall_score(NOISY[520:], labels, pos_label="OFF") < 1
    assert "This copy flags posts at a threshold of" in (copy / "README.md").read_text()
    threshold = str(saved.description.hate_threshold)
    lines = command(
        "predict", trained("linear"), file, "--threshold", threshold
    ).stdout.splitlines()
    assert [row["label"] for row in csv.DictReader(lines)] == list(labels)
    assert_one_line_error(command("evaluate", copy, file, "--save", copy), "exists already")


def test_the_table_at_a_stated_prevalence_and_each_aim():
    scores = np.array([0.9, 0.7, 0.3, 0.2, 0.8, 0.4, 0.1, 0.1, 0.1])
    table = ThresholdCurve(np.arange(9) < 4, scores, prevalence=0.1)
    # At 0.5 it finds half of the hate, and flags a fifth of the rest: 50 and 180 in a thousand.
    (row,) = table.rows([0.5])
    assert [row[key] for key in ("precision", "recall", "flagged_per_thousand")] == pytest.approx(
        [50 / 230, 0.5, 230]
    )
    assert table.choose(ThresholdTarget("recall", 0.75))[0] == pytest.approx(0.25)
    assert table.choose(ThresholdTarget("precision", 0.9))[0] == pytest.approx(0.85)
    assert table.choose(ThresholdTarget("flag_rate", 0.23))[0] == pytest.approx(0.55)
    assert "rests on 1 flagged" in table.choose(ThresholdTarget("precision", 0.9))[1][1]
    with pytest.raises(LongtailError, match=r"best is 0\.500"):
        ThresholdCurve(np.array([False, True]), np.array([0.9, 0.8])).choose(
            ThresholdTarget("precision", 0.9)
        )


@pytest.fixture(scope="module")
def three():
    labels = [
        "neither" if label == "NOT" else "hate" if " the " in text else "offensive"
        for text, label in zip(TEXTS[:300], LABELS, strict=False)
    ]
    return longtail.fit(TEXTS[:300], labels, "linear", hate_classes=["hate"])


def at_version(model, version):
    description = model.description.model_copy(update={"format_version": version})
    return Model(description, model.normalise, model.scorer)


# The last posts are long enough for windows.
MIXED = [*TEXTS[400:580], *(" ".join(TEXTS[n : n + 15]) for n in range(300, 320))]
NARROW = {"OFF": "hate", "NOT": "neither,offensive"}


@pytest.mark.parametrize("version", [2, 3])
@pytest.mark.parametrize("ok", ["neither", "neither,offensive"])
@pytest.mark.parametrize("bad", ["hate", "hate,offensive"])
def test_the_headline_and_the_table_count_the_same_flags(three, version, ok, bad):
    model, options = at_version(three, version), {"label_map": {"OFF": bad, "NOT": ok}}
    for row in longtail.evaluate(model, MIXED, NOISY[400:], **options)["thresholds"][::3]:
        own = row["threshold"] == model.description.hate_threshold
        moved = model if own else model.with_threshold(row["threshold"])
        headline = longtail.evaluate(moved, MIXED, NOISY[400:], **options)
        assert row["flagged"] == round(headline["flag_rate"] * headline["rows"])


@pytest.mark.parametrize("version", [2, 3])
def test_the_scores_for_an_aim_are_those_of_the_model_at_that_threshold(three, version):
    model = at_version(three, version)
    result = longtail.evaluate(model, MIXED, NOISY[400:], label_map=NARROW, for_recall=0.6)
    flagged = model.with_threshold(result["threshold"]).predict(MIXED) == "hate"
    assert result["flag_rate"] == pytest.approx(flagged.mean())
    assert 0.6 <= result["recall"] < 0.62


def test_a_week_without_hate_gives_the_share_flagged_wrongly(three):
    mapping = {"bad": "hate", "ok": "neither,offensive"}
    result = longtail.evaluate(three, TEXTS[520:], ["ok"] * 80, label_map=mapping)
    wrongly = (three.predict(TEXTS[520:]) == "hate").mean()
    assert f"flagged wrongly | {wrongly:.3f}" in evaluation_markdown(result)


def suggested(path, random_rows):
    marks = ["random"] * random_rows + ["uncertain"] * (80 - random_rows)
    posts = {"post": TEXTS[520:], "class": NOISY[520:], "selection": marks}
    write_csv(path, list(posts), zip(*posts.values(), strict=True))
    return path


def test_only_the_random_rows_of_a_suggested_file_choose_the_threshold(model, tmp_path):
    file = suggested(tmp_path / "a.csv", 30)
    done = command("evaluate", model.folder, file, "--for-recall", "0.9", "--json")
    expected = longtail.evaluate(model, TEXTS[520:550], NOISY[520:550], for_recall=0.9)
    assert json.loads(done.stdout) == expected | {"dropped": {"chosen_by_a_model": 50}}


def test_a_file_that_a_model_chose_whole_is_scored_only_on_request(model, tmp_path):
    arguments = "evaluate", model.folder, suggested(tmp_path / "a.csv", 0), "--json"
    assert "--no-own-split" in command(*arguments).stderr
    assert json.loads(command(*arguments, "--no-own-split").stdout)["rows"] == 80


def test_evaluate_names_the_columns_that_it_read(model, tmp_path):
    said = command("evaluate", model.folder, suggested(tmp_path / "a.csv", 80)).stderr
    assert "a.csv: text from 'post', label from 'class'" in said


class Frame:
    """As a data frame of pandas or Polars names and gives its columns."""

    def __init__(self, columns):
        self.columns, self._values = list(columns), columns

    def __getitem__(self, name):
        return np.array(self._values[name], object)


@pytest.mark.parametrize("table", [dict, Frame, pa.table])
@pytest.mark.parametrize("columns", [{"id": range(3), "Text": TEXTS[:3]}, {"tweet": TEXTS[:3]}])
def test_a_table_is_scored_by_its_text_column(model, table, columns):
    found = model.predict_proba(table(columns))
    np.testing.assert_array_equal(found, model.predict_proba(TEXTS[:3]))


def test_a_frame_gives_its_texts_and_its_labels(model):
    frame = Frame({"text": TEXTS[520:], "label": NOISY[520:]})
    expected = longtail.evaluate(model, TEXTS[520:], NOISY[520:])
    assert longtail.evaluate(model, frame, frame) == expected


@pytest.mark.parametrize(
    "texts",
    [
        Frame({"title": ["a"], "body": ["b"]}),
        {"17": "a post", "18": "another"},
        {"text": "a post"},
        {"text": {"17": "a post"}},
        np.array([["a", "b"]]),
    ],
)
@pytest.mark.parametrize(
    "call",
    [
        Model.predict,
        longtail.explain,
        lambda model, texts: longtail.evaluate(model, texts, ["NOT", "OFF"]),
        lambda _, texts: longtail.fit(texts, ["NOT", "OFF"], "linear"),
    ],
)
def test_a_table_with_no_clear_text_column_is_refused(model, texts, call):
    with pytest.raises(TypeError, match="expected a list of texts"):
        call(model, texts)


def test_a_label_may_allow_several_of_the_models_classes():
    scheme, index = scheme_for(["Hate", "neither,offensive"], THREE)
    assert (scheme.classes, scheme.hate_classes) == (["neither_or_offensive", "hate"], ["hate"])
    assert index == {"Hate": 1, "neither,offensive": 0}
    assert scheme_for(["hate", "neither"], THREE)[0].classes == THREE.classes


def test_the_example_in_the_docs_runs(tmp_path, monkeypatch, capsys):
    page = (ROOT / "docs/shipping.md").read_text(encoding="utf-8")
    (example,) = re.findall(r"## Training from Python.*?```python\n(.*?)```", page, re.S)
    shutil.copytree(ROOT / "data/sample", tmp_path / "data/sample")
    monkeypatch.chdir(tmp_path)
    exec(example, names := {})
    assert float(capsys.readouterr().out.split()[0]) > 0.8
    work, expected = names["model"].folder, names["model"].predict_proba(TEXTS)
    names.clear()
    gc.collect()
    assert not work.exists()
    np.testing.assert_array_equal(longtail.load("my-model").predict_proba(TEXTS), expected)


def test_fit_takes_numbers_as_labels_and_refuses_unknown_settings():
    fitted = longtail.fit(TEXTS[:200], np.equal(LABELS[:200], "OFF").astype(int), "linear", c=10)
    assert (list(fitted.classes_), fitted.description.hate_classes) == (["0", "1"], ["1"])
    assert fitted.description.settings["c"] == 10
    with pytest.raises(LongtailError, match="filters is not a setting of linear"):
        longtail.fit(TEXTS, LABELS, "linear", filters=3)
    with pytest.raises(LongtailError, match="cutoff is not a setting"):
        longtail.fit(TEXTS, LABELS, "linear", cutoff=0.7)
    with pytest.raises(LongtailError, match="600 texts and 599 labels"):
        longtail.fit(TEXTS, LABELS[1:], "linear")


def test_each_new_class_begins_from_its_namesake_or_its_like():
    start = StartingModel(folder="", classes=THREE.classes, hate_classes=["hate"])
    found = class_shares(start, ["sexist", "Offensive", "fine"], [0, 1])
    assert found.tolist() == [[0, 0, 1], [0, 1, 0], [0.5, 0.5, 0]]
    numbered = StartingModel(folder="", classes=["0", "1"], hate_classes=["1"])
    assert class_shares(numbered, ["0", "1"], [0]).tolist() == [[0, 1], [1, 0]]


@pytest.mark.slow
@pytest.mark.parametrize("arch", ["bert", "cnn"])
def test_a_model_begins_where_another_ended_though_the_classes_differ(arch, trained, tmp_path):
    # The hateful class now comes first, and there is a third. At this rate nothing is learnt.
    labels = ["hate" if label == "OFF" else ["ok", "spam"][n % 2] for n, label in enumerate(LABELS)]
    settings = {"epochs": 1, "learning_rate": 1e-12, "calibrate": False, "threshold": "even"}
    started = longtail.fit(
        TEXTS[:100], labels[:100], start_from=trained(arch), precision="fp32", **settings
    )
    started.save(tmp_path / "saved")
    old, new = (
        longtail.load(f).predict_proba(TEXTS[520:]) for f in (trained(arch), tmp_path / "saved")
    )
    np.testing.assert_allclose(
        np.log(new[:, 0] / new[:, 1]), np.log(old[:, 1] / old[:, 0]), atol=1e-3
    )


@pytest.mark.slow
def test_fit_warns_of_a_start_of_another_architecture(trained, caplog):
    longtail.fit(TEXTS[:100], LABELS[:100], "linear", start_from=trained("cnn"))
    assert "train.start_from has no effect, because its arch is cnn" in caplog.text


@pytest.mark.slow
def test_init_starts_only_from_a_network(trained, tmp_path, monkeypatch):
    assert_one_line_error(
        command("init", tmp_path / "a", "--start-from", trained("linear")), "only a network"
    )
    assert command("init", tmp_path / "b", "--start-from", trained("cnn")).returncode == 0
    assert module("stages.configure", cwd=tmp_path / "b").returncode == 0
    monkeypatch.chdir(tmp_path / "b")
    recipes = read_recipes(Params(tmp_path / "b/params.yaml"))
    assert (recipes["teacher"].arch, recipes["teacher"].settings["filters"]) == ("cnn", 32)
    assert (tmp_path / "b/data/inputs/teacher").resolve() == trained("cnn").resolve()
    assert recipes["student"].start is None
