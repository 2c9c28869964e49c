import json
from http.server import BaseHTTPRequestHandler
from types import SimpleNamespace

import numpy as np
import pytest
from sklearn.metrics import f1_score, log_loss
from sklearn.utils.class_weight import compute_class_weight

import longtail
from longtail.core.files import files_fingerprint
from longtail.models import registry
from longtail.models.nets.bert import Net
from longtail.models.registry import ArchitectureSettings
from longtail.training.examples import Examples, class_weights, pseudo_examples
from longtail.training.module import Classifier, rate_factor
from longtail.training.recipe import PseudoLabelSettings
from tests.building import (
    INSULT,
    PRAISE,
    assert_one_line_error,
    every_architecture,
    prepare,
    python,
    sample_rows,
    train,
    write_pseudo_labels,
)
from tests.interrupting import interrupted_training

NETWORKS = [arch for arch in registry.names() if arch not in registry.ESTIMATORS]


def record(folder):
    return json.loads((folder / "training.json").read_text())


def by_chance(row):
    return "OFF" if int(row["id"][1:]) % 2 else "NOT"


def test_class_weights():
    labels = np.array([0] * 16 + [1] * 4 + [2])
    expected = compute_class_weight("balanced", classes=np.arange(3), y=labels)
    np.testing.assert_allclose(class_weights(labels, 3, "balanced"), expected)
    np.testing.assert_allclose(class_weights(labels, 3, "sqrt"), [0.75, 1.5, 3])
    np.testing.assert_allclose(class_weights(labels, 3, "none"), 1)


def test_the_learning_rate_rises_then_falls():
    factors = [rate_factor(step, 6, 0.34) for step in range(6)]
    assert factors == [0.5, 1, 1, 0.75, 0.5, 0.25]
    assert rate_factor(5, 6, None) == 1


@pytest.mark.parametrize("arch", ["bert", "cnn_gru", "cdme"])
@pytest.mark.slow
def test_an_interrupted_run_resumes_to_the_same_bytes(
    arch, quick, tmp_path, monkeypatch, cache_home
):
    changes = quick | {"model.arch": arch, "train.epochs": 2, "train.checks_per_epoch": 2}
    unbroken = train(tmp_path / "unbroken", changes)
    steps = interrupted_training(monkeypatch, 48, tmp_path / "broken", changes)
    assert not (tmp_path / "broken/models").exists()
    resumed = train(tmp_path / "broken", changes)
    assert steps == list(range(42, 56))  # 28 steps an epoch, and a check every 14
    assert files_fingerprint(resumed) == files_fingerprint(unbroken)
    assert not list(cache_home.rglob("*.ckpt"))


@pytest.mark.slow
def test_early_stopping_waits_for_patience_and_keeps_the_best(quick, tmp_path):
    changes = quick | {"model.arch": "cnn_gru", "train.epochs": 30, "train.patience": 2}
    noise = train(tmp_path, changes, label_of=by_chance)
    curve, best = record(noise)["curve"], record(noise)["best_epoch"]
    assert curve[-1]["epoch"] == best + 2 < 30
    assert record(noise)["validation_macro_f1"] == max(p["validation_macro_f1"] for p in curve)


@pytest.mark.slow
def test_the_last_epoch_can_be_kept_though_another_was_better(quick, tmp_path):
    rows = sample_rows()[440:520]

    def contrary(row):
        """Validation labels are reversed, so that learning makes their score worse."""
        return "OFF" if (row["label"] == "OFF") != (row in rows) else "NOT"

    changes = quick | {"model.arch": "cnn", "train.epochs": 6}
    changes |= {"train.class_weights": "none", "train.precision": "fp32"}
    best, last = (
        train(tmp_path / keep, changes | {"train.keep": keep}, label_of=contrary)
        for keep in ("best", "last")
    )
    assert record(best)["best_epoch"] < record(last)["best_epoch"] == 6
    points = {point["epoch"]: point for point in record(best)["curve"]}
    texts, labels = [row["text"] for row in rows], list(map(contrary, rows))
    for folder in (best, last):
        model, point = longtail.load(folder), points[record(folder)["best_epoch"]]
        score = f1_score(labels, model.predict(texts), average="macro")
        assert score == pytest.approx(point["validation_macro_f1"])
        loss = log_loss(labels, model.predict_proba(texts))
        assert loss == pytest.approx(point["validation_loss"], rel=1e-3)


def test_a_quicker_head_changes_the_rate_of_the_last_layer_alone(quick, tmp_path):
    recipe = prepare(tmp_path, quick | {"model.arch": "bert", "train.head_learning_rate": 0.5})
    settings = recipe.model_settings()
    net = Net.create(settings, ["NOT", "OFF"], {})
    examples = Examples([], np.zeros((0, 2)), np.zeros(0))
    module = Classifier(net, settings, SimpleNamespace(steps_per_epoch=1), examples, recipe.loop)
    module.trainer = SimpleNamespace(precision="32-true")
    groups = module.configure_optimizers()["optimizer"].param_groups
    rates = {weight: group["initial_lr"] for group in groups for weight in group["params"]}
    assert {name: rates[w] for name, w in net.named_parameters() if w.requires_grad} == {
        name: 0.5 if "classifier" in name else settings.learning_rate
        for name, weight in net.named_parameters()
        if weight.requires_grad
    }


@pytest.mark.parametrize("arch", ["bert", "cnn"])
@pytest.mark.slow
def test_train_dropout_replaces_the_architectures_own(arch, quick, tmp_path):
    """The weights all but stand still, so only dropout could make two epochs' losses differ."""
    changes = quick | {"model.arch": arch, "train.learning_rate": 1e-12, "train.epochs": 2}
    changes |= {"train.batch_size": 1000, "train.checks_per_epoch": 1, "train.precision": "fp32"}
    gaps = []
    for rate in (0.0, 0.5):
        curve = record(train(tmp_path / str(rate), changes | {"train.dropout": rate}))["curve"]
        gaps.append(abs(curve[0]["training_loss"] - curve[1]["training_loss"]))
    assert gaps[0] < 1e-6 < gaps[1]


@pytest.mark.parametrize("arch", NETWORKS)
@pytest.mark.slow
def test_bf16_trains_and_scores_on_a_cpu(arch, quick, tmp_path):
    folder = train(
        tmp_path, quick | {"model.arch": arch, "train.precision": "bf16", "train.epochs": 1}
    )
    assert record(folder)["precision"] == "bf16"
    low, full = (
        longtail.load(folder, device="cpu", precision=precision).predict_proba([INSULT, PRAISE])
        for precision in ("bf16", "fp32")
    )
    assert 0 < np.abs(low - full).max() < 0.02


@pytest.mark.parametrize(
    ("labels", "targets"), [("soft", [[0.1, 0.9], [0.8, 0.2]]), ("hard", [[0, 1], [1, 0]])]
)
def test_the_confidence_floor_and_the_kind_of_label(labels, targets, tmp_path):
    folder = write_pseudo_labels(tmp_path / "labels", ["@a x", "y", "z"], [0.9, 0.6, 0.2])
    mix = PseudoLabelSettings(min_confidence=0.75, labels=labels, gold_share=0)
    (examples,) = pseudo_examples(
        folder, ["NOT", "OFF"], ArchitectureSettings(profile="light"), mix
    )
    assert examples.texts == ["@USER x", "z"]
    np.testing.assert_allclose(examples.targets, targets, atol=1e-6)


@pytest.mark.parametrize("arch", every_architecture())
def test_a_student_learns_what_only_the_pseudo_labels_teach(arch, quick, trained, tmp_path):
    texts = [f"photos from the museum are up {n % 9}" for n in range(150)]
    labels = write_pseudo_labels(tmp_path / "labels", texts, [0.95] * 150)
    student = train(tmp_path, quick | {"student.arch": arch, "student.epochs": 3}, labels)
    assert (record(student)["gold_rows"], record(student)["pseudo_rows"]) == (440, 150)
    assert list(longtail.load(trained(arch)).predict(texts[:1])) == ["NOT"]
    assert list(longtail.load(student).predict(texts[:1])) == ["OFF"]


@pytest.mark.slow
def test_an_unreachable_hub_gets_one_line_and_leaves_nothing(tmp_path, serve):
    class Refusing(BaseHTTPRequestHandler):
        def do_HEAD(self):
            self.send_error(403)

        do_GET = do_HEAD

    prepare(tmp_path, {"model.bert.checkpoint": "someone/encoder@" + 40 * "a"})
    result = python(
        *("-m", "stages.train", "--params", tmp_path / "params.yaml", "--out", tmp_path),
        HF_ENDPOINT=serve(Refusing),
        HF_HOME=str(tmp_path / "hub"),
        HF_HUB_OFFLINE="0",
    )
    assert_one_line_error(result, "'someone/encoder@", "Hugging Face hub", "folder")
    assert not (tmp_path / "data/weights").exists()
