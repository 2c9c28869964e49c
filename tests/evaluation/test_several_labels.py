"""`longtail evaluate` with a multi-label model, on files with several labels and with one."""

import csv
import json

import numpy as np
import pytest
from sklearn import metrics

import longtail
from longtail.reports.evaluation import evaluation_markdown
from tests.building import assert_one_line_error, command, sample_rows

TEXTS = [row["text"] for row in sample_rows()]
TOXIC = np.array([row["label"] == "OFF" for row in sample_rows()])
TOXIC ^= np.random.default_rng(0).random(len(TOXIC)) < 0.1
LABELS = {
    "threat": np.array([" with " in text for text in TEXTS]),
    "identity_hate": np.array([" the " in text for text in TEXTS]),
    "toxic": TOXIC,
}
POSTS, TRUTH = TEXTS[400:], {name: values[400:] for name, values in LABELS.items()}


def fitted(folder, count, names=LABELS):
    labels = {name: LABELS[name][:count] for name in names}
    longtail.fit(TEXTS[:count], labels, "linear").save(folder)
    return longtail.load(folder)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return fitted(tmp_path_factory.mktemp("new"), 400)


@pytest.fixture
def file(tmp_path):
    def file(columns):
        with (tmp_path / "a.csv").open("w", encoding="utf-8", newline="") as stream:
            rows = zip(POSTS, *columns.values(), strict=True)
            csv.writer(stream).writerows([["text", *columns], *rows])
        return tmp_path / "a.csv"

    return file


def evaluate(model, *arguments):
    result = command("evaluate", model.folder, *arguments, "--json")
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


def test_each_label_gets_scikit_learns_scores_on_the_posts_judged_for_it(model, file):
    columns = {"Toxic": ["", *TRUTH["toxic"][1:]], "Threat": TRUTH["threat"] * 1}
    result = evaluate(model, file(columns))
    assert list(result["labels"]) == ["threat", "toxic"]
    truth, toxic = TRUTH["toxic"][1:], result["labels"]["toxic"]
    flags, scores = model.flags(POSTS[1:])[:, 2], model.predict_proba(POSTS[1:])[:, 2]
    expected = metrics.precision_recall_fscore_support(truth, flags, average="binary")[:3]
    given = [toxic[key]["value"] for key in ("precision", "recall", "f1", "auc")]
    assert given == pytest.approx([*expected, metrics.roc_auc_score(truth, scores)])
    rows = [
        line
        for line in evaluation_markdown(result).splitlines()
        if "| too few posts to judge |" in line
    ]
    assert (toxic["judged"], [row.split()[1] for row in rows]) == (199, ["threat"])


@pytest.mark.parametrize("header", ["id,toxic,threat\n", ""])
def test_the_labels_may_be_in_a_second_file(model, file, tmp_path, header):
    posts = file({"id": range(200)})
    rows = (
        f"{n},{yes:d}{',-1' if header else ''}\n" for n, yes in enumerate(TRUTH["toxic"].tolist())
    )
    (tmp_path / "b.csv").write_text(header + "".join(rows))
    result = evaluate(model, posts, tmp_path / "b.csv")
    assert result["classes"]["toxic" if header else "1"]["rows"] == TRUTH["toxic"].sum()


def test_lists_in_a_cell_and_pythons_columns_give_the_same_scores(model, file):
    lists = [",".join(n for n in TRUTH if TRUTH[n][row]) or "none" for row in range(200)]
    table = {"id": range(200), "notes": POSTS, **TRUTH}
    assert evaluate(model, file({"labels": lists})) == longtail.evaluate(model, POSTS, table)


def test_each_label_gets_its_own_threshold_for_a_recall(model, file, tmp_path):
    columns = TRUTH | {"threat": np.zeros(200, int)}
    result = evaluate(model, file(columns), "--for-recall", 0.9, "--save", tmp_path / "copy")
    saved = longtail.load(tmp_path / "copy")
    for name, flags in list(zip(saved.classes_, saved.flags(POSTS).T, strict=True))[1:]:
        assert 0.9 <= metrics.recall_score(TRUTH[name], flags) < 0.93
    assert saved.description.thresholds[0] == model.description.thresholds[0]
    assert any("threat keeps its threshold" in warning for warning in result["warnings"])


def test_a_label_that_is_rare_or_hardly_found_limits_the_verdict(model):
    result = longtail.evaluate(model.with_threshold({"toxic": 0.999999}), POSTS, TRUTH)
    warnings = " ".join(result["warnings"])
    assert "to judge it on threat" in warnings
    assert f"only 0 of the {TRUTH['toxic'].sum()} posts with the label toxic" in warnings


def test_a_copy_records_only_its_new_thresholds(model, tmp_path):
    model.with_threshold(0.25).save(tmp_path / "copy")
    record = json.loads((tmp_path / "copy/training.json").read_text())
    assert {record[key] for key in record if key.endswith("_threshold")} == {0.25}


def test_the_labels_meet_a_flag_rate_together(model):
    thresholds = longtail.evaluate(model, POSTS, TRUTH, for_flag_rate=0.2)["threshold"]
    assert model.with_threshold(thresholds).flags(POSTS).any(axis=1).sum() == 40


@pytest.mark.parametrize(
    ("names", "asked"),
    [
        (("NOT", "OFF"), [0, 1, 2]),
        (("0", "1"), [0, 1, 2]),
        (("not_toxic", "Toxic"), [2]),
        (("none", "identity hate"), [1]),
    ],
)
def test_a_file_with_one_label_is_judged_on_its_question(model, file, names, asked):
    result = evaluate(model, file({"label": np.array(names)[TRUTH["toxic"] * 1]}))
    flags, scores = model.flags(POSTS)[:, asked], model.predict_proba(POSTS)[:, asked]
    assert list(result["threshold"]) == list(model.classes_[asked])
    assert result["hate_f1"] == pytest.approx(metrics.f1_score(TRUTH["toxic"], flags.any(axis=1)))
    assert result["auc"] == pytest.approx(metrics.roc_auc_score(TRUTH["toxic"], scores.max(axis=1)))


def test_hate_beside_offence_moves_only_the_label_for_hate(model):
    labels = np.select([TRUTH["identity_hate"], TRUTH["toxic"]], ["hate", "offensive"], "neither")
    result = longtail.evaluate(model, POSTS, labels, for_recall=0.8)
    flags = model.with_threshold(result["threshold"]).flags(POSTS)[:, 1]
    assert list(result["threshold"]) == ["identity_hate"]
    assert result["recall"] == pytest.approx(metrics.recall_score(labels == "hate", flags))


def test_a_week_without_hate_gives_the_share_flagged_wrongly(model):
    result = longtail.evaluate(model, POSTS, ["NOT"] * 200)
    assert result["false_positive_rate"] == pytest.approx(model.flags(POSTS).any(axis=1).mean())


@pytest.mark.parametrize("columns", [TRUTH, {"label": TRUTH["toxic"] * 1}])
def test_an_attribute_is_judged_by_its_label(model, file, columns):
    result = evaluate(model, file(columns), "--attribute", "toxicity")
    scores = model.predict_proba(POSTS)[:, 2]
    assert result["auc"] == pytest.approx(metrics.roc_auc_score(TRUTH["toxic"], scores))


def test_two_models_are_compared_on_each_label_that_both_have(model, file, tmp_path):
    old = fitted(tmp_path / "old", 60, ["toxic", "identity_hate"])
    result = evaluate(model, file(TRUTH), "--against", old.folder)
    before, after = old.flags(POSTS), model.flags(POSTS)[:, [2, 1]]
    assert list(result["labels"]) == ["identity_hate", "toxic"]
    for name, was, now in zip(old.classes_, before.T, after.T, strict=True):
        change = metrics.f1_score(TRUTH[name], now) - metrics.f1_score(TRUTH[name], was)
        given = result["labels"][name]["differences"]["f1"]["difference"]
        assert given["value"] == pytest.approx(change)
    changed = {post["text"] for post in result["changed"]}
    assert changed >= set(np.array(POSTS)[(before != after).any(axis=1)])
    assert result["verdict"] == "better"


def test_models_with_different_heads_are_compared_on_their_flags(model, trained, file):
    exclusive = longtail.load(trained("linear"))
    posts = file({"label": np.where(TRUTH["toxic"], "OFF", "NOT")})
    counts = model.flags(POSTS).any(axis=1).sum(), (exclusive.predict(POSTS) == "OFF").sum()
    one = evaluate(model, posts, "--against", exclusive.folder)["flags"]
    other = evaluate(exclusive, posts, "--against", model.folder)["flags"]
    assert (one["new"], one["old"]) == (other["old"], other["new"]) == counts


def test_logged_scores_are_not_taken_for_labels(model, file):
    logged = np.random.default_rng(0).random(200).round(3)
    posts = file({"label": TRUTH["toxic"] * 1, "toxic": logged, "threat": logged})
    assert evaluate(model, posts)["hate_classes"] == ["1"]


@pytest.mark.parametrize(
    ("columns", "options", "message"),
    [
        ({"label": ["removed", "kept"] * 100}, [], "'kept' is not among the model's"),
        ({"label": ["toxic,rude", "none"] * 100}, [], "'rude' is not among the model's"),
        ({"label": ["OFF", "NOT"] * 100}, ["--attribute", "threat"], "the model's label threat"),
        (TRUTH, ["--for-precision", 0.5, "--prevalence", 0.01], "a prevalence of its own"),
    ],
)
def test_what_cannot_be_judged_gets_one_line(model, file, columns, options, message):
    assert_one_line_error(command("evaluate", model.folder, file(columns), *options), message)
