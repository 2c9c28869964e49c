"""The inexact engines, and how they choose and check their routes."""

import json
import shutil
from collections import Counter
from itertools import pairwise
from typing import get_args
from unittest.mock import Mock

import numpy as np
import pyarrow.parquet as pq
import pytest
import torch
from scipy.special import expit, softmax
from sklearn.feature_extraction import DictVectorizer
from sklearn.linear_model import Ridge
from sklearn.metrics import accuracy_score, recall_score

import longtail
from benchmarks import random_bert
from longtail.cli import label as label_module
from longtail.core.shards import read_manifest, shard_name
from longtail.labeller import cascade, engines, fit, records, routing, students
from longtail.labeller.engines import FitInputs
from longtail.labeller.fit import further_sample, sample_sizes
from longtail.labeller.records import buffered
from longtail.labeller.registry import ENGINES
from longtail.labeller.routing import AgreementTarget, Misses, Route, SampleScores
from longtail.labeller.settings import load_step
from longtail.labeller.students import NgramModel
from longtail.labeller.token_cnn import TokenCnn
from longtail.labeller.worker import Labeller, WorkerConfig
from longtail.models.folder import Description
from longtail.models.runtimes.torch_scorer import NetworkScorer
from longtail.models.tokens import Encoded, Tokeniser
from tests.building import (
    ROOT,
    cut,
    favour_step,
    label,
    label_command,
    labelling_settings,
    python,
    recombined,
    tiny_checkpoint,
    train,
)

TWEETS = recombined(4000)
TEXTS = TWEETS["text"].to_pylist()
FEW = TWEETS[:1200]  # enough where no test needs a close measure of agreement
THRESHOLDS = {"a": 0.3, "b": 0.2, "c": 0.1}
COSTS = {"rough": 0.01, "close": 0.1}


def even(size):
    return Description.uncalibrated("", {}, list("abc"[:size]), ["b"])


def simulated(seed, size, centres=(0, -1.5)):
    random = np.random.default_rng(seed)
    logits = random.normal(centres, 1.5, (size, len(centres)))
    noise = {"rough": 0.7, "close": 0.3}
    noisy = {name: softmax(random.normal(logits, scale), axis=1) for name, scale in noise.items()}
    return SampleScores(softmax(logits, axis=1), noisy, even(len(centres)))


@pytest.mark.parametrize("centres", [(0, -1.5), (0, -1, -4)])
def test_a_tuned_route_holds_on_fresh_tweets_and_saves_most_of_the_work(centres):
    target, fresh = AgreementTarget(0.99, 0.95), simulated(99, 50_000, centres)
    routes = [routing.tune(simulated(s, 3000, centres), COSTS, target, 1.3) for s in range(10)]
    assert sum(target.met(fresh.misses(route)).all() for route in routes) >= 9
    assert max(fresh.cost(route, COSTS) for route in routes) < 0.5


def test_a_step_that_knows_nothing_is_left_out():
    trial = simulated(0, 2000)
    blind = SampleScores(trial.teacher, trial.steps | {"rough": np.full((2000, 2), 0.5)}, even(2))
    assert routing.tune(blind, COSTS, AgreementTarget(0.99, 0.95), 1.3).steps == ["close"]


def test_agreement_is_recall_of_the_teachers_labels():
    trial = simulated(0, 500, (0, -1, -2))
    found = routing.agreement(trial.misses(Route(steps=["rough"], margins=[[0, 0, 0]])), "abc")
    pair = [
        np.select([scores[:, 1] > 0.5, scores[:, 2] > scores[:, 0]], [1, 2])
        for scores in (trial.teacher, trial.steps["rough"])
    ]
    by_class = [found["classes"][name]["same"] for name in "abc"]
    np.testing.assert_allclose(by_class, recall_score(*pair, average=None), atol=5e-5)
    assert found["overall"]["same"] == pytest.approx(np.mean(pair[0] == pair[1]))


def simulated_labels(seed, size):
    """A common label, a rare one and a very rare one, none with a threshold of 0.5."""
    random = np.random.default_rng(seed)
    logits = random.normal([-3, -5, -8], 2, (size, 3))
    noisy = {
        name: expit(random.normal(logits, s)) for name, s in {"rough": 0.7, "close": 0.3}.items()
    }
    model = Description.uncalibrated("", {}, list("abc"), ["a"], True).with_thresholds(THRESHOLDS)
    return SampleScores(expit(logits), noisy, model)


def test_a_tuned_route_keeps_each_of_several_labels():
    target, fresh = AgreementTarget(0.99, 0.95, 60), simulated_labels(99, 50_000)
    routes = [routing.tune(simulated_labels(s, 3000), COSTS, target, 1.3) for s in range(10)]
    missed, totals = map(np.array, zip(*map(fresh.misses, routes), strict=True))
    kept = np.sort(1 - missed / totals, axis=0)[1]  # by the second worst route
    assert (kept[:3] >= [0.99, 0.95, 0.95]).all()
    assert max(fresh.cost(route, COSTS) for route in routes) < 0.3


def test_one_lost_flag_of_a_very_rare_label_narrows_no_other_labels_margin():
    trial, target = simulated_labels(0, 3000), AgreementTarget(0.99, 0.95, 60)
    trial.steps.pop("close")
    before = routing.tune(trial, COSTS, target, 1.3)
    trial.teacher[0], trial.steps["rough"][0] = [0.001, 0.001, 0.9], [0.001, 0.001, 0.002]
    after = routing.tune(trial, COSTS, target, 1.3)
    assert trial.misses(after).missed[3] == 0
    assert after.margins[0][2] > before.margins[0][2] + 0.5
    assert after.margins[0][0] < before.margins[0][0] + 0.1


def test_agreement_of_several_labels_is_their_accuracy_together_and_each_ones_recall():
    trial = simulated_labels(0, 5000)
    found = routing.agreement(trial.misses(Route(steps=["rough"], margins=[[0] * 6])), "abc")
    pair = [scores > list(THRESHOLDS.values()) for scores in (trial.teacher, trial.steps["rough"])]
    by_label = [found["classes"][name]["same"] for name in "abc"]
    np.testing.assert_allclose(by_label, recall_score(*pair, average=None), atol=5e-5)
    assert found["overall"]["same"] == pytest.approx(accuracy_score(*pair))


@pytest.mark.slow
@pytest.mark.parametrize("engine", ["auto", "int8", "cascade", "cnn", "small_encoder"])
def test_every_engine_gives_several_labels(engine, trained, tmp_path, monkeypatch):
    folder, settings = trained("bert", "sigmoid"), {"agreement": 0.95, "class_agreement": 0.9}
    quickest = {"int8": engines.INT8, "cascade": cascade.NGRAMS}.get(engine, engine)
    if engine in (cascade.CNN, cascade.SMALL):
        favour_step(monkeypatch, engine)
        engine = "cascade"
    tweets = TWEETS[:2000]
    manifest = label(
        tmp_path, folder, cut(tweets, 700), engine=engine, small_encoder=str(folder), **settings
    )
    teacher = longtail.load(folder)
    wanted = teacher.flags(tweets["text"].to_pylist())
    listed = [cell.split(",") for cell in pq.read_table(tmp_path)["labels"].to_pylist()]
    given = np.array([np.isin(teacher.classes_, names) for names in listed])
    assert manifest["flags"] == dict(zip(teacher.classes_, given.sum(axis=0), strict=True))
    assert manifest["labels"]["neither"] == (~given.any(axis=1)).sum()
    assert wanted.all(axis=1).any()
    if engine == "auto":
        assert (manifest["engine"], accuracy_score(wanted, given)) == ("exact", 1)
    else:
        assert manifest["labelled_by"][quickest] > 0.25 * len(tweets)
        assert accuracy_score(wanted, given) >= 0.95
        assert recall_score(wanted, given, average=None).min() >= 0.9


def test_the_ngram_step_is_ridge_regression():
    random = np.random.default_rng(0)
    tweets = [random.integers(0, 30, random.integers(1, 9)).tolist() for _ in range(300)]
    counts = [
        Counter(t) + Counter({p: n / 2 for p, n in Counter(pairwise(t)).items()}) for t in tweets
    ]
    features = DictVectorizer(sparse=False, sort=False).fit_transform(
        [{str(key): value for key, value in count.items()} for count in counts]
    ) / np.sqrt([[len(tweet)] for tweet in tweets])
    logits = random.normal(size=(200, 3))
    ridge = Ridge(0.2, fit_intercept=False).fit(features[:200], logits - logits.mean(axis=0))
    expected = ridge.predict(features[200:]) + logits.mean(axis=0)
    step = NgramModel.fit(Encoded.of(tweets[:200]), logits)
    np.testing.assert_allclose(step.score(Encoded.of(tweets[200:])), expected, atol=1e-4)


def test_the_cnn_scores_a_tweet_alike_in_any_company_and_once_it_is_saved(tmp_path):
    random = np.random.default_rng(0)
    table = torch.tensor(random.normal(size=(50, 8))).half()
    net, tweets = TokenCnn(table, 3), [random.integers(0, 50, size) for size in range(1, 20)]
    net.output.weight.data *= 3  # so that it is not what loading begins with
    net.save(tmp_path / "weights")
    together = NetworkScorer(TokenCnn.load(tmp_path / "weights"), "cpu", "fp32")
    alone = [net(*Encoded.of([tweet]).pad(np.arange(1))).detach()[0] for tweet in tweets]
    np.testing.assert_allclose(together.score(Encoded.of(tweets)), np.array(alone), atol=1e-5)


@pytest.mark.parametrize(
    ("rows", "given", "candidates"),
    [(6000, "auto", 6000), (10**6, "auto", 125_000), (9e6, "auto", 300_000), (10**6, 10**5, 3e5)],
)
def test_the_candidates_grow_more_slowly_than_the_pool(rows, given, candidates):
    engine = labelling_settings(engine="cascade", fit_sample=given).make_engine()
    fitted = engine.fit_rows(rows)
    assert fitted + engine.further_rows(fitted, rows) == candidates


@pytest.mark.parametrize(
    ("size", "passed_on", "pays"), [(1 / 8, 2e6, True), (1 / 8, 2e5, False), (1 / 3, 2e6, False)]
)
def test_a_small_encoder_is_taught_only_if_that_should_pay(size, passed_on, pays):
    inputs = Mock(passed_on=lambda step: passed_on, texts=range(300_000))
    assert cascade._pays(size, inputs, None) == pays


def test_the_sample_is_uniform_and_does_not_follow_the_shard_size(tmp_path):
    with buffered(cut(TWEETS, 300), tmp_path) as small, buffered([TWEETS], tmp_path) as whole:
        sample = small.sample(1000)
        assert sample == whole.sample(1000)
        assert [len(table) for table in small] == [300] * 13 + [100]
    places = [TEXTS.index(text) for text in sample]
    assert len(set(places)) == 1000
    assert np.mean(places[:500]) == pytest.approx(2000, abs=200)


@pytest.mark.parametrize(
    ("rows", "sizes"), [(1000, (250, 250)), (120_000, (6000, 20_000)), (9e6, (20_000, 100_000))]
)
def test_samples_grow_with_the_pool(rows, sizes):
    assert sample_sizes(labelling_settings(engine="cascade").make_engine(), int(rows)) == sizes


@pytest.mark.slow
def test_an_exact_job_runs_in_onnx_runtime_to_the_same_scores(trained, tmp_path):
    manifest = label(tmp_path, trained("bert"), [FEW], total=10**6, workers=1)
    assert manifest["runtime"] == "onnxruntime"
    expected = longtail.load(trained("bert")).predict_proba(TEXTS[: len(FEW)])[:, 1]
    np.testing.assert_allclose(pq.read_table(tmp_path)["p_OFF"], expected, atol=1e-5)


@pytest.mark.slow
@pytest.mark.parametrize("model_type", ["bert", "roberta"])
def test_int8_is_close_to_the_teacher_in_any_company(model_type, quick, trained, tmp_path):
    import onnx

    folder = trained("bert")
    if model_type != "bert":
        checkpoint = tiny_checkpoint(tmp_path / "start", model_type)
        folder = train(tmp_path, quick | {"model.bert.checkpoint": str(checkpoint)})
    model = longtail.load(folder)
    net, texts = model.scorer.net, model.inputs(TEXTS[:500])[0]
    engines.save_quantised(net, texts, tmp_path / engines.INT8)
    graph = onnx.load(tmp_path / engines.INT8 / "int8.onnx").graph
    assert sum(node.op_type == "MatMulIntegerToFloat" for node in graph.node) == 12
    step = load_step(engines.INT8, tmp_path, model)
    together = step.score(Encoded.of(net.encode(texts)))
    assert 1e-6 < np.abs(together - softmax(model.scorer.logits(texts), axis=1)).mean() < 0.005
    alone = np.vstack([step.score(Encoded.of(net.encode([text]))) for text in texts[:50]])
    assert np.median(np.abs(alone - together[:50])) < 1e-6


@pytest.fixture(scope="module", params=["int8", "cascade"])
def finished(request, trained, checkpoint, tmp_path_factory):
    """A finished job's folder and settings. The cascade's small encoder is the teacher's size."""
    settings = {"engine": request.param, "agreement": 0.97, "small_encoder": str(checkpoint)}
    folder = tmp_path_factory.mktemp(request.param)
    label(folder, trained("bert"), cut(TWEETS, 1000), **settings)
    return folder, settings


@pytest.mark.slow
def test_an_engine_keeps_its_agreement_and_names_each_rows_model(finished, trained):
    folder, settings = finished
    table, manifest = pq.read_table(folder), read_manifest(folder)
    teacher = longtail.load(trained("bert"))
    assert table["id"].to_pylist() == TWEETS["id"].to_pylist()
    probabilities = teacher.predict_proba(TEXTS)
    same = np.mean(table["label"].to_numpy() == teacher.classes_[teacher.decide(probabilities)])
    assert same >= 0.97
    measured = manifest["agreement"]
    assert measured["overall"]["interval"][0] <= same <= measured["overall"]["interval"][1]
    assert sum(c["tweets"] for c in measured["classes"].values()) == measured["overall"]["tweets"]

    names = table["labelled_by"].to_numpy()
    assert manifest["labelled_by"] == {n: (names == n).sum() for n in manifest["labelled_by"]}
    assert np.mean(names == {"int8": "teacher_int8", "cascade": "ngrams"}[settings["engine"]]) > 0.4
    odds = np.log(table["p_OFF"].to_numpy() / table["p_NOT"].to_numpy())
    exact = np.isclose(odds, np.diff(np.log(probabilities))[:, 0], atol=2e-5, rtol=0)
    assert exact[names == "teacher"].all()
    assert exact[names != "teacher"].mean() < 0.5


@pytest.mark.slow
def test_an_engine_resumes_without_refitting(finished, trained, tmp_path, monkeypatch):
    folder, settings = finished
    copy = shutil.copytree(folder, tmp_path / "copy")
    (copy / shard_name(2)).unlink()
    with monkeypatch.context() as patch:
        patch.delattr(fit, "fit")
        label(copy, trained("bert"), cut(TWEETS, 1000), **settings)
        assert pq.read_table(copy) == pq.read_table(folder)
        with pytest.raises(longtail.LongtailError, match="--overwrite"):
            label(copy, trained("bert"), cut(TWEETS, 1000), **settings | {"agreement": 0.98})
    with pytest.raises(longtail.LongtailError, match="--overwrite"):
        label(copy, trained("bert"), cut(TWEETS, 1000))
    (copy / records.MODELS).write_bytes(b"damaged")
    label(copy, trained("bert"), cut(TWEETS, 1000), **settings)
    assert (copy / records.MODELS).read_bytes() == (folder / records.MODELS).read_bytes()


@pytest.mark.slow
@pytest.mark.parametrize("with_int8", [True, False])
def test_a_small_encoder_joins_the_chain(with_int8, trained, tmp_path, monkeypatch):
    monkeypatch.setattr("longtail.models.runtimes.onnx_export.onnx_installed", lambda: with_int8)
    favour_step(monkeypatch, cascade.SMALL)
    settings = {"engine": "cascade", "agreement": 0.9, "class_agreement": 0.8}
    # It starts from the teacher's own weights, and must still have them when it is loaded again.
    manifest = label(
        tmp_path, trained("bert"), [FEW], small_encoder=str(trained("bert")), **settings
    )
    assert manifest["labelled_by"]["small_encoder"] > 0.875 * len(FEW)
    expected = longtail.load(trained("bert")).predict(TEXTS[: len(FEW)])
    assert np.mean(pq.read_table(tmp_path)["label"].to_numpy() == expected) > 0.95


@pytest.mark.slow
def test_a_small_encoders_own_tokens_are_made_before_the_scoring(trained, tmp_path, monkeypatch):
    teacher = longtail.load(trained("bert"))
    small = longtail.load(trained("bert")).scorer.net
    small.save(tmp_path / cascade.SMALL)
    assert load_step(cascade.SMALL, tmp_path, teacher).encode is None
    small.tokenizer.add_tokens(["absentword"])
    small.save(tmp_path / cascade.SMALL)
    Route(steps=[cascade.SMALL], margins=[[0, 0]]).save(tmp_path)
    labeller = Labeller(WorkerConfig(trained("bert"), "cpu", "fp32", engine=tmp_path))
    task = labeller.prepare(TEXTS[:50])
    monkeypatch.delattr(Tokeniser, "_encode_words")
    scores = labeller.run(task)
    assert not scores.steps.any()
    expected = softmax(teacher.scorer.score(task.encoded), axis=1)[task.rows]
    np.testing.assert_allclose(scores.probabilities, expected, atol=1e-5)


def test_the_teacher_is_asked_once_each_and_mostly_about_close_calls():
    random = np.random.default_rng(0)
    tweets, weights = random.integers(0, 200, (6000, 9)), random.normal(0, 1, 200)
    odds, asked = weights[tweets].sum(axis=1) - 3, []

    def ask(rows):
        asked.extend(rows)
        return softmax(np.outer(odds[rows], [0, 1]), axis=1)

    teacher = Mock(description=even(2))
    inputs = FitInputs(teacher, None, [""] * 6000, Encoded.of(tweets), ask, True, True, None)
    teaching = students.Teaching(inputs, lambda *lesson: NgramModel.fit(*lesson).score)
    teaching.finish(None)
    assert len(asked) == len(set(asked)) == 1200
    assert np.abs(odds[asked[300:]]).mean() < 0.6 * np.abs(odds).mean()
    assert np.mean(teaching.score(inputs.encoded).argmax(axis=1) == (odds > 0)) > 0.95


def test_the_further_tweets_to_learn_from_are_never_held_out_ones(tmp_path):
    with buffered([TWEETS, TWEETS], tmp_path) as pool:
        sample = pool.sample(1000)
        further = further_sample(pool, sample, 2000)
    assert 1500 < len(further) <= 2000
    assert set(further).isdisjoint(sample)


@pytest.mark.slow
def test_distilling_turns_an_encoder_to_the_scores_it_is_given(trained):
    course = students.ENCODER_COURSES[0]._replace(epochs=8)  # undoing what was learnt takes longer
    model = longtail.load(trained("bert"))
    texts = model.inputs(TEXTS)[0]
    reversed_ = model.scorer.logits(texts)[:, ::-1].copy()
    lesson = model.scorer.encode(texts[500:]), reversed_[500:], model.description
    students.teach(model.scorer.net, course, *lesson, "cpu", "fp32")
    found = NetworkScorer(model.scorer.net, "cpu", "fp32").logits(texts[:500])
    assert np.mean(found.argmax(axis=1) == reversed_[:500].argmax(axis=1)) > 0.9


@pytest.mark.slow
def test_an_interrupted_fit_keeps_the_teachers_labels_of_the_sample(trained, tmp_path, monkeypatch):
    settings = {"engine": "cascade", "class_agreement": 0.995, "small_encoder": None}
    with monkeypatch.context() as patch:
        patch.setattr(fit, "fit_steps", Mock(side_effect=ConnectionError))
        with pytest.raises(ConnectionError):
            label(tmp_path, trained("bert"), [FEW], **settings)
    scored, real = [], Labeller.run
    monkeypatch.setattr(Labeller, "run", lambda s, task: scored.append(task) or real(s, task))
    label(tmp_path, trained("bert"), [FEW], **settings)
    checks = read_manifest(tmp_path)["agreement"]
    checks = len(checks["failed_checks"]) + (not checks["fell_back"])
    assert sum(len(task.rows) for task in scored) == len(FEW) + checks * len(FEW) // 8
    assert not list(tmp_path.glob("_sample*"))


def test_a_missing_small_encoder_is_found_before_the_sample_is_labelled(
    trained, tmp_path, monkeypatch
):
    monkeypatch.delattr(Labeller, "run")
    (tmp_path / "empty").mkdir()
    settings = {"engine": "cascade", "small_encoder": str(tmp_path / "empty")}
    with pytest.raises(longtail.LongtailError, match="not a usable transformers checkpoint"):
        label(tmp_path / "out", trained("bert"), [FEW], **settings)


def test_a_class_too_rare_to_check_is_named():
    found = {
        "classes": {"none": {"tweets": 940}, "sexism": {"tweets": 60}, "racism": {"tweets": 59}}
    }
    assert fit._too_rare(found, AgreementTarget(0.99, 0.95)) == ["racism"]


def misleading(config, settings, sample, tuning, engine):
    """A step that was right on the tuning half, and gives every tweet the same label."""
    (engine / "ngrams").mkdir()
    blind = NgramModel(np.zeros((2**20, 2), np.float32), np.array([20.0, 0]))
    blind.save(engine / "ngrams/model.safetensors")
    head = longtail.load(config.model).description
    return SampleScores(tuning.wanted, {"ngrams": tuning.wanted}, head), {"ngrams": 0.01}


@pytest.mark.parametrize(
    ("rows", "agreement", "reason"),
    [
        (600, 0.99, "fell below"),
        (600, 1, "100%"),
        (150, 0.99, "too small"),
        (0, 0.9, "too small"),
    ],
)
def test_short_of_the_agreement_the_teacher_labels_everything(
    rows, agreement, reason, trained, tmp_path, monkeypatch, caplog
):
    monkeypatch.setattr(fit, "fit_steps", misleading)
    monkeypatch.setattr("longtail.core.console.log.propagate", True)
    tables = cut(TWEETS[:rows], 4000)
    label(
        tmp_path, trained("bert"), tables, engine="cascade", agreement=agreement, small_encoder=None
    )
    manifest = json.loads((tmp_path / "_manifest.json").read_text())
    assert reason in manifest["agreement"]["fell_back"]
    assert reason in caplog.text
    assert manifest["labelled_by"] == {"teacher": rows}
    if rows:
        expected = longtail.load(trained("bert")).predict(TEXTS[:rows])
        assert pq.read_table(tmp_path)["label"].to_pylist() == list(expected)


@pytest.mark.parametrize(
    ("arch", "settings", "message"),
    [
        ("cnn", {"engine": "int8"}, "int8 is for bert"),
        ("linear", {"engine": "cascade"}, "cascade is for networks"),
        ("bert", {"engine": "int8", "executor": "ray", "device": "cuda"}, "runs on a CPU"),
        ("bert", {"address": "auto"}, "set the executor to ray"),
    ],
)
def test_settings_that_cannot_work_are_refused(arch, settings, message):
    with pytest.raises(longtail.LongtailError, match=message):
        labelling_settings(**settings).check(arch)


def test_the_command_names_every_engine(tmp_path):
    with pytest.raises(longtail.LongtailError) as refusal:
        label_command(tmp_path, ["tweets.csv"], "out", engine="fast")
    assert str(refusal.value) == "--engine: got 'fast'; choose one of exact, int8, cascade, auto"
    _, option = get_args(label_module.label.__annotations__["engine"])
    assert all(name in option.help for name in [*ENGINES, "auto"])


@pytest.mark.slow
def test_the_benchmark_and_the_cascade_run_on_a_bare_gpu_machines_packages(tmp_path):
    absent = ["sklearn", "scipy", "dvc", "gensim", "ekphrasis", "emoji", "matplotlib"]
    absent += ["onnx", "onnxruntime", "ray", "psutil", "openpyxl", "pytorch_lightning"]
    blocking = f"import sys; sys.modules.update(dict.fromkeys({absent}))"
    startup = (ROOT / "tests/startup/sitecustomize.py").read_text()
    (tmp_path / "sitecustomize.py").write_text(startup + blocking)
    pq.write_table(TWEETS[:1000], tweets := tmp_path / "tweets.parquet")
    random_bert.write(
        tmp_path / "model", TEXTS, num_hidden_layers=1, hidden_size=24, intermediate_size=8
    )
    arguments = ["-m", "benchmarks.labelling", tmp_path / "model", tweets, "--engine", "cascade"]
    options = ["--sample", "40", "--precision", "fp32", "--small-encoder", "none"]
    result = python(*arguments, *options, PYTHONPATH=str(tmp_path))
    assert result.returncode == 0, result.stderr
    measured = json.loads(result.stdout)["cascade"]
    assert measured["tweets"] == sum(measured["labelled_by"].values()) == 1000
    assert measured["against_the_pipeline"]["same"] > 0.9


@pytest.mark.parametrize(
    ("lost", "flags", "met"),
    [(1, 1, True), (3, 29, True), (6, 29, False), (5, 60, False), (6, 120, True), (11, 600, False)],
)
def test_a_rare_label_may_lose_only_a_few_flags(lost, flags, met):
    target = AgreementTarget(0.99, 0.95, fewest=60)
    assert target.met(Misses(np.array([lost, lost]), np.array([1000, flags]))).all() == met
