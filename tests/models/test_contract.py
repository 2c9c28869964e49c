"""What every architecture must do, with either head."""

import json
import shutil

import numpy as np
import pytest

import longtail
from longtail.core.files import files_fingerprint
from tests.building import (
    INSULT,
    PRAISE,
    every_architecture,
    sample_rows,
    three_classes,
    train,
    two_labels,
)

pytestmark = pytest.mark.parametrize("arch", every_architecture())
both_heads = pytest.mark.parametrize("head", ["softmax", "sigmoid"])
HELD_OUT = sample_rows()[520:]
TEXTS = [row["text"] for row in HELD_OUT]
AWKWARD = ["", " ", "a", "@USER URL", "😀", "NULL", "\ud83d", "idiot " * 4000, "你好"]


def truth(head, rows):
    if head == "softmax":
        return np.array([[row["label"] == name for name in ("NOT", "OFF")] for row in rows])
    return np.array([list(two_labels(row).values()) for row in rows])


@both_heads
def test_learns_to_score_raw_text(arch, head, trained):
    model = longtail.load(trained(arch, head))
    other = "NOT" if head == "softmax" else "the"
    assert list(model.classes_) == [other, "OFF"]
    assert (np.mean(model.flags(TEXTS) == truth(head, HELD_OUT), axis=0) >= 0.85).all()
    assert model.flags([INSULT, PRAISE])[:, 1].tolist() == [True, False]
    gravest = ["OFF" if off else other if first else "neither" for first, off in model.flags(TEXTS)]
    assert list(model.predict(TEXTS)) == gravest


def test_learns_three_classes(arch, quick, tmp_path):
    # With fewer epochs, the untrained encoder finds the third class only under some seeds.
    changes = quick | {"model.arch": arch, "model.bert.epochs": 14}
    model = longtail.load(train(tmp_path, changes, label_of=three_classes))
    assert model.predict_proba(TEXTS).shape == (len(TEXTS), 3)
    assert np.mean(model.predict(TEXTS) == list(map(three_classes, HELD_OUT))) >= 0.75


@both_heads
def test_a_score_does_not_depend_on_its_batch(arch, head, trained):
    model = longtail.load(trained(arch, head))
    texts = [*TEXTS[:25], *AWKWARD, TEXTS[0]]
    together = model.predict_proba(texts)
    alone = np.vstack([model.predict_proba([text]) for text in texts])
    np.testing.assert_allclose(together, alone, rtol=1e-4)
    assert np.allclose(together.sum(axis=1), 1) == (head == "softmax")


@both_heads
def test_takes_any_iterable_but_not_a_bare_string(arch, head, trained):
    model = longtail.load(trained(arch, head))
    assert model.predict_proba([]).shape == (0, 2)
    assert list(model.predict(iter([INSULT]))) == list(model.predict(np.array([INSULT]))) == ["OFF"]
    with pytest.raises(TypeError, match="list"):
        model.predict(INSULT)
    with pytest.raises(TypeError, match="text 1 is None"):
        model.predict([INSULT, None])


@both_heads
def test_the_saved_model_is_the_one_that_was_validated(arch, head, trained):
    from sklearn.metrics import f1_score

    rows = sample_rows()[440:520]
    predicted = longtail.load(trained(arch, head)).flags([row["text"] for row in rows])
    score = f1_score(truth(head, rows), predicted, average="macro")
    record = json.loads((trained(arch, head) / "training.json").read_text())
    assert record["validation_macro_f1"] == pytest.approx(score)


@both_heads
def test_a_copied_folder_is_whole_and_free_of_pickles(arch, head, trained, tmp_path):
    copy = shutil.copytree(trained(arch, head), tmp_path / "elsewhere")
    assert {f.suffix for f in copy.iterdir()} <= {".json", ".safetensors", ".gz", ".txt", ".md"}
    np.testing.assert_array_equal(
        longtail.load(copy).predict_proba(TEXTS),
        longtail.load(trained(arch, head)).predict_proba(TEXTS),
    )


def test_the_same_seed_gives_the_same_bytes(arch, trained, quick, tmp_path):
    again = train(tmp_path, quick | {"model.arch": arch})
    assert files_fingerprint(again) == files_fingerprint(trained(arch))


def test_damage_and_newer_formats_are_named(arch, trained, tmp_path):
    copy = shutil.copytree(trained(arch), tmp_path / "model")
    weights = copy / "model.safetensors"
    weights.write_bytes(weights.read_bytes()[:100])
    with pytest.raises(longtail.LongtailError, match=r"damaged|not a usable"):
        longtail.load(copy)
    (copy / "longtail.json").write_text('{"format_version": 99}')
    with pytest.raises(longtail.LongtailError, match=r"format 99.*upgrade"):
        longtail.load(copy)


def test_a_loaded_model_keeps_its_scores_when_its_files_are_overwritten(arch, trained, tmp_path):
    copy = shutil.copytree(trained(arch), tmp_path / "model")
    model = longtail.load(copy)
    for file in copy.iterdir():
        with file.open("r+b") as stream:  # in place, as `cp` writes
            stream.write(bytes(file.stat().st_size))
    expected = longtail.load(trained(arch)).predict_proba(TEXTS)
    np.testing.assert_array_equal(model.predict_proba(TEXTS), expected)
