"""Any `transformers` classifier as a model, checked against `transformers` itself."""

import csv
import io
import json
import shutil

import numpy as np
import pyarrow.parquet as pq
import pytest
import torch
from transformers import AutoModelForSequenceClassification, AutoTokenizer, pipeline

import longtail
from longtail.models.classifiers import on_the_hub
from longtail.models.folder import scoring_fingerprint
from longtail.models.windows import cut
from tests.building import assert_one_line_error, classifier, command, sample_rows

TEXTS = [row["text"] for row in sample_rows()[:20]] + ["", "a\nb  &amp; https://t.co/x"]
JIGSAW = ["toxic", "severe_toxic", "obscene", "threat", "insult", "identity_hate"]
COMMIT = "0123456789" * 4


def by_transformers(folder, texts):
    answers = pipeline("text-classification", str(folder), top_k=None, device="cpu")(texts)
    return [{each["label"]: each["score"] for each in answer} for answer in answers]


@pytest.fixture(scope="module")
def toxic(tmp_path_factory):
    return classifier(tmp_path_factory.mktemp("toxic"), JIGSAW, "multi_label_classification")


@pytest.fixture
def publish(tmp_path, monkeypatch):
    """A function that puts a folder in the Hub's cache, where an offline client finds it."""
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)

    def put(folder, commit=COMMIT):
        repository = tmp_path / "hub/models--someone--model"
        shutil.copytree(folder, repository / "snapshots" / commit)
        (repository / "refs").mkdir(exist_ok=True)
        (repository / "refs/main").write_text(commit)

    return put


@pytest.mark.parametrize(
    ("labels", "problem", "model_type"),
    [
        (JIGSAW, "multi_label_classification", "bert"),
        (["non-hate", "hate"], None, "bert"),
        (["toxic"], None, "bert"),
        (["normal", "offensive", "hate speech"], "single_label_classification", "electra"),
    ],
)
def test_the_probabilities_are_those_of_transformers(labels, problem, model_type, tmp_path):
    folder = classifier(tmp_path, labels, problem, model_type)
    model = longtail.load(folder)
    assert list(model.classes_) == labels
    expected = [[scores[name] for name in labels] for scores in by_transformers(folder, TEXTS)]
    assert np.ptp(expected, axis=0).max() > 0.1
    np.testing.assert_allclose(model.predict_proba(TEXTS), expected, atol=1e-4)


def test_predict_and_label_give_the_gravest_label_and_all_of_them(toxic, tmp_path):
    (tmp_path / "posts.txt").write_text("\n".join(TEXTS[:20]))
    rows = list(
        csv.DictReader(io.StringIO(command("predict", toxic, tmp_path / "posts.txt").stdout))
    )
    order = ["identity_hate", "threat", "severe_toxic", "insult", "obscene", "toxic"]
    for row, scores in zip(rows, by_transformers(toxic, TEXTS[:20]), strict=True):
        flagged = [name for name in order if scores[name] > 0.5]
        assert (row["label"], row["labels"]) == ((*flagged, "neither")[0], ",".join(flagged))
    assert len({row["labels"] for row in rows}) > 1
    command("label", toxic, tmp_path / "posts.txt", "-o", tmp_path / "out", "--precision", "fp32")
    assert pq.read_table(tmp_path / "out")["labels"].to_pylist() == [r["labels"] for r in rows]


def test_each_label_of_a_long_post_takes_its_own_highest_window(toxic):
    model, post = longtail.load(toxic), " ".join(row["text"] for row in sample_rows()[:90])
    of_windows = model.predict_proba(cut(post, 280))
    assert len(set(of_windows.argmax(axis=0))) > 1
    np.testing.assert_allclose(model.predict_proba([post])[0], of_windows.max(axis=0), atol=1e-5)


def test_it_asks_which_labels_are_hateful_if_their_names_do_not_tell(tmp_path):
    folder = classifier(tmp_path, ["LABEL_0", "LABEL_1"])
    assert_one_line_error(command("predict", folder, "--text", "hi"), "'LABEL_1'", "--hate-class")
    assert (
        "p_LABEL_1" in command("predict", folder, "--text", "hi", "--hate-class", "label_1").stdout
    )
    model = longtail.load(folder, hate_classes=["LABEL_0"]).with_threshold(0.999999)
    assert set(model.predict(TEXTS)) == {"LABEL_1"}
    with pytest.raises(longtail.LongtailError, match="LABEL_0"):
        longtail.load(folder, hate_classes=["rude"])


def test_a_saved_copy_is_an_ordinary_folder_with_its_thresholds(toxic, tmp_path):
    model = longtail.load(toxic)
    scores = model.predict_proba(TEXTS)
    middle = float(np.median(scores[:, 3]))
    model.with_threshold(0.9).with_threshold({"Threat": middle}).save(tmp_path / "copy")
    flags = longtail.load(tmp_path / "copy").flags(TEXTS)
    np.testing.assert_array_equal(flags, scores > [0.9, 0.9, 0.9, middle, 0.9, 0.9])
    assert str(toxic) not in (tmp_path / "copy/longtail.json").read_text()


@pytest.mark.parametrize(
    ("stated", "expected"),
    [
        ("de", "de"),
        ("[multilingual, en, pt-BR, pt, zh-Hant, no, ceb]", ["en", "pt", "zh", "no", "ceb"]),
        ("multilingual", "en"),
        ("", "en"),
    ],
)
def test_it_has_the_languages_of_its_card(stated, expected, toxic, tmp_path):
    folder = shutil.copytree(toxic, tmp_path / "model")
    (folder / "README.md").write_text(f"---\nlanguage: {stated}\n---\n")
    assert longtail.load(folder).description.language == expected


def test_changed_weights_are_not_answered_from_the_cache(toxic, tmp_path):
    folder = shutil.copytree(toxic, tmp_path / "model")
    before = longtail.load(folder).predict_proba(TEXTS)
    model = AutoModelForSequenceClassification.from_pretrained(folder, disable_mmap=True)
    with torch.no_grad():
        model.classifier.bias += 1
    model.save_pretrained(folder)
    assert (longtail.load(folder).predict_proba(TEXTS) > before).all()


def test_another_file_in_its_folder_makes_no_second_copy(toxic, tmp_path):
    folder = shutil.copytree(toxic, tmp_path / "model")
    first = longtail.load(folder).folder
    (folder / "scores.csv").write_text("id,label\n")
    assert longtail.load(folder).folder == first


def test_a_name_on_the_hub_is_pinned_to_its_revision(toxic, publish):
    publish(toxic)
    first = longtail.load("someone/model")
    assert first.description.settings["checkpoint"] == f"someone/model@{COMMIT}"
    publish(toxic, "a" * 40)
    folders = [longtail.load(f"someone/model{end}").folder for end in ("", f"@{COMMIT}")]
    assert folders[1] == first.folder
    assert scoring_fingerprint(folders[0]) != scoring_fingerprint(first.folder)
    with pytest.raises(longtail.LongtailError, match="someone/other is no folder here"):
        longtail.load("someone/other")


def test_a_longtail_folder_on_the_hub_loads_by_name(trained, publish):
    publish(trained("linear"))
    found, expected = (longtail.load(name) for name in ("someone/model", trained("linear")))
    np.testing.assert_array_equal(found.predict_proba(TEXTS), expected.predict_proba(TEXTS))


def test_a_mistyped_path_is_not_sent_to_the_hub(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine").mkdir()
    paths = ["mine/typo", "models/teacher", "model", "../model", "/a/b", "a/b/c", "~/model"]
    assert not any(map(on_the_hub, paths))
    assert on_the_hub("unitary/toxic-bert@main")


def test_code_in_a_checkpoint_never_runs(toxic, tmp_path):
    folder = shutil.copytree(toxic, tmp_path / "model")
    (folder / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    config = json.loads((folder / "config.json").read_text())
    config |= {"model_type": "own", "auto_map": {"AutoConfig": "own.Config"}}
    (folder / "config.json").write_text(json.dumps(config))
    assert_one_line_error(command("predict", folder, "--text", "hi", stdin="y\ny\n"), "custom code")
    assert not (tmp_path / "ran").exists()


def test_an_encoder_without_a_head_is_refused(checkpoint):
    with pytest.raises(longtail.LongtailError, match="no classifier of texts"):
        longtail.load(checkpoint)


@pytest.mark.slow
def test_training_can_start_from_one_and_transformers_reads_the_result(toxic, tmp_path):
    rows = sample_rows()[:200]
    labels = {"insult": [row["label"] == "OFF" for row in rows], "threat": [0, 1] * 100}
    settings = {"epochs": 1, "learning_rate": 1e-9, "calibrate": False, "precision": "fp32"}
    model = longtail.fit([row["text"] for row in rows], labels, start_from=toxic, **settings)
    expected = longtail.load(toxic).predict_proba(TEXTS)[:, [4, 3]]
    np.testing.assert_allclose(model.predict_proba(TEXTS), expected, atol=1e-3)
    model.save(tmp_path / "new")
    assert "longtail normalise" not in (tmp_path / "new/README.md").read_text()  # it has no `raw`
    assert AutoTokenizer.from_pretrained(tmp_path / "new").model_max_length == 512
    found = [[s["insult"], s["threat"]] for s in by_transformers(tmp_path / "new", TEXTS)]
    np.testing.assert_allclose(found, expected, atol=1e-3)
