"""Thresholds for real traffic and for a combined set, and how packaging uses them."""

import re
import shutil

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from scipy.ndimage import gaussian_filter1d
from scipy.special import expit, softmax
from sklearn.metrics import f1_score, precision_score, roc_auc_score

import longtail
from longtail.core import shards
from longtail.core.errors import LongtailError
from longtail.core.files import fingerprint, read_json, write_json
from longtail.core.labels import COMBINED_CLASSES
from longtail.core.splits import Splits
from longtail.datasets.pool import check_traffic, sample_traffic
from longtail.evaluation.thresholds import (
    CANDIDATES,
    ThresholdTarget,
    choose_thresholds,
)
from longtail.labeller.routing import margins
from longtail.models.folder import Description, file_checksums, scoring_fingerprint
from longtail.models.windows import windows
from longtail.packaging import package_model
from longtail.training.fit import train_weights
from longtail.training.recipe import read_recipes
from stages import traffic
from studies.offenseval.configure import _check_limits
from tests import building
from tests.drawn_labels import as_labels, combined, honest, single

CENTRES = (0, -1, -2)
TEXTS = [row["text"] for row in building.sample_rows()]


@pytest.fixture
def warnings(caplog, monkeypatch):
    monkeypatch.setattr("longtail.core.console.log.propagate", True)
    return caplog


def validation(size):
    probabilities, labels = honest(0, size)
    return probabilities, single(labels)


def decide(probabilities, thresholds):
    """The documented rule, for two classes or the three of a softmax."""
    shares = np.divide(thresholds, np.add(thresholds, thresholds[0]))
    hate, offence = probabilities[:, -1] > shares[-1], 1 - probabilities[:, 0] > shares[1]
    return np.select([hate, offence], [len(shares) - 1, 1])


@pytest.mark.parametrize(("share", "flags"), [(0.01, 30), (0.29, 870), (0.0001, 0), (1, 3000)])
def test_a_flag_rate_flags_as_much_of_the_traffic_as_it_may(share, flags, warnings):
    posts, _ = honest(1, 3000, (0, -4))
    thresholds = choose_thresholds(*validation(100), ThresholdTarget("flag_rate", share), posts)
    assert decide(posts, thresholds).sum() == flags
    assert ("rests on 0 flagged posts" in warnings.text) == (flags == 0)


def test_posts_that_tie_do_not_break_a_flag_rate():
    posts = np.repeat([[0.1, 0.9], [0.3, 0.7], [0.9, 0.1]], [5, 20, 75], axis=0)
    thresholds = choose_thresholds(*validation(100), ThresholdTarget("flag_rate", 0.1), posts)
    assert decide(posts, thresholds).sum() == 5


def test_a_precision_at_a_prevalence_holds_on_fresh_posts_where_hate_is_that_rare(warnings):
    thresholds = choose_thresholds(*validation(30_000), ThresholdTarget("precision", 0.25, 0.05))
    probabilities, labels = honest(1, 100_000)
    weights = np.where(labels, 0.05 / labels.mean(), 0.95 / (1 - labels.mean()))
    found = precision_score(labels, decide(probabilities, thresholds), sample_weight=weights)
    assert found == pytest.approx(0.25, abs=0.015)
    assert not warnings.text


@pytest.mark.parametrize(
    ("harmless", "warning"),
    # Flagging all hate and 1 of 50 others gives 0.01 / (0.01 + 0.99 / 50).
    [(49, "prevalence of 0.01; keeping the best, 0.336"), (199, "rests on 0 wrong flags")],
)
def test_a_validation_set_without_mistakes_proves_only_so_much(harmless, warning, warnings):
    labels = np.repeat([0, 1], [harmless, 10])
    probabilities = np.array([[0.8, 0.2], [0.1, 0.9]])[labels]
    thresholds = choose_thresholds(
        probabilities, single(labels), ThresholdTarget("precision", 0.5, 0.01)
    )
    assert list(decide(probabilities, thresholds)) == list(labels)
    assert warning in warnings.text


def described(classes, hate_classes, thresholds, version=3):
    names = {"classes": classes.split(), "hate_classes": hate_classes.split()}
    return Description.of(
        arch="", settings={}, thresholds=thresholds, format_version=version, **names
    )


RULES = [
    ("NOT OFF", "OFF", [0.7, 0.3]),
    ("hate offensive neither", "hate", [0.2, 0.4, 0.4]),
    ("neither offensive hate", "hate", [0.5, 0.2, 0.3]),
    ("racism none sexism spam", "racism sexism", [0.1, 0.4, 0.1, 0.4]),
]


def drawn(model):
    return np.random.default_rng(0).dirichlet(np.ones(len(model.classes)), 2000)


@pytest.mark.parametrize("version", [1, 2, 3])
@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("threshold", [0.01, 0.3, 0.8])
def test_a_new_threshold_flags_exactly_the_probabilities_above_it(rule, version, threshold):
    model = described(*rule, version).with_thresholds(threshold)
    hate, probabilities = [model.classes.index(name) for name in model.hate_classes], drawn(model)
    flagged = np.isin(model.decide(probabilities), hate)
    assert model.hate_threshold == threshold
    assert list(flagged) == list(probabilities[:, hate].sum(axis=1) > threshold)


@pytest.mark.parametrize("rule", RULES)
def test_format_2_gives_the_class_with_the_highest_ratio(rule):
    model = described(*rule, 2)
    assert list(model.decide(drawn(model))) == list((drawn(model) / rule[2]).argmax(axis=1))


def test_a_post_just_short_of_hate_is_offensive_in_a_combined_model():
    model = described("neither offensive hate", "hate", [1, 1, 1]).with_thresholds(0.9)
    assert list(model.decide(np.array([[0.19, 0.01, 0.8], [0.6, 0.3, 0.1]]))) == [1, 0]


@pytest.mark.parametrize("version", [2, 3])
@pytest.mark.parametrize("rule", RULES)
def test_no_label_changes_within_its_margin(rule, version):
    model = described(*rule, version)
    probabilities = drawn(model)
    labels, room = model.decide(probabilities), margins(probabilities, model)
    assert list(model.label_logits(probabilities).argmax(axis=1)) == list(labels)
    moves = np.random.default_rng(1).integers(0, 2, probabilities.shape) * room[:, None]
    near, far = (
        model.decide(softmax(np.log(probabilities) + step * moves, axis=1)) for step in (0.99, 1.01)
    )
    assert (near == labels).all()
    assert (far != labels).mean() > 0.05


def plain_macro_f1(true, predicted):
    pairs = ((true == each, predicted == each) for each in {*true, *predicted})
    return np.mean([2 * (a & b).sum() / (a.sum() + b.sum()) for a, b in pairs])


def test_no_threshold_of_a_combined_set_can_be_bettered_in_the_mean_over_its_sources():
    probabilities, true = honest(1, 600, CENTRES)
    scores = as_labels(probabilities)
    chosen = choose_thresholds(scores, combined(true), "macro_f1")
    # OLID never says yes to hate, and DynaHate says nothing of offence.
    for label, (truth, sources) in enumerate([(true == 2, (0, 2)), (true > 0, (1, 2))]):
        means = [
            np.mean([plain_macro_f1(truth[n::3], scores[n::3, label] > t) for n in sources])
            for t in expit(CANDIDATES)
        ]
        best = CANDIDATES[gaussian_filter1d(means, 10, mode="nearest").argmax()]
        assert chosen[label] == pytest.approx(expit(best))


def test_a_combined_precision_counts_only_the_rows_that_say_whether_they_are_hate():
    probabilities, true = honest(0, 6000, CENTRES)
    scores = as_labels(probabilities)
    hate, _ = choose_thresholds(scores, combined(true), ThresholdTarget("precision", 0.6))
    decided = (np.arange(6000) % 3 != 1) | (true == 0)  # OLID's OFF may or may not be
    assert 0.6 <= precision_score(true[decided] == 2, scores[decided, 0] > hate) < 0.61


@pytest.mark.parametrize("aim", [("flag_rate", 0.01), ("precision", 0.6)])
def test_in_a_combined_set_only_hate_has_the_aim(aim):
    (probabilities, true), (posts, _) = honest(0, 600, CENTRES), honest(1, 2000, CENTRES)
    scores, traffic = as_labels(probabilities), as_labels(posts) if "flag_rate" in aim else None
    hate, offensive = choose_thresholds(scores, combined(true), ThresholdTarget(*aim), traffic)
    assert offensive == choose_thresholds(scores, combined(true), "macro_f1")[1]
    assert traffic is None or (traffic[:, 0] > hate).sum() == 20


@pytest.fixture
def pool(tmp_path):
    folder = tmp_path / "data/pool"
    folder.mkdir(parents=True)
    parts = building.cut(pa.table({"text": [str(row) for row in range(1000)]}), 300)
    for number, part in enumerate(parts):
        pq.write_table(part, folder / shards.shard_name(number))
    shards.write_manifest(folder, list(map(len, parts)))
    return folder


def test_the_sample_of_the_pool_is_bounded_seeded_and_from_every_shard(pool):
    sample = sample_traffic(pool, 0, 200)
    assert len(set(sample)) == 200
    assert {int(text) // 300 for text in sample} == {0, 1, 2, 3}
    assert sample == sample_traffic(pool, 0, 200) != sample_traffic(pool, 1, 200)


@pytest.mark.parametrize(("threshold", "rows"), [("flag_rate", 1000), ("macro_f1", 0)])
def test_the_stage_samples_only_for_a_flag_rate(threshold, rows, pool, tmp_path):
    traffic.main(building.write_params(tmp_path, {"train.threshold": threshold}), tmp_path)
    assert read_json(tmp_path / "data/traffic.json") == [str(row) for row in range(rows)]


def test_a_flag_rate_is_refused_without_a_pool_and_in_a_study(tmp_path):
    params = building.write_params(tmp_path, {"train.threshold": "flag_rate", "pool.name": "none"})
    with pytest.raises(LongtailError, match=r"but pool\.name is none; name a pool"):
        check_traffic(params)
    with pytest.raises(LongtailError, match="this study has no traffic stage"):
        _check_limits(params)


def true_classes():
    rows = building.sample_rows()
    return [0 if row["label"] == "NOT" else 2 if " the " in row["text"] else 1 for row in rows]


def package(folder, splits):
    """A linear model for a flag rate of 10%, with its splits and the traffic."""
    changes = {"model.arch": "linear", "model.linear.profile": "raw"}
    changes |= {"train.threshold": "flag_rate", "train.flag_rate": 0.1}
    recipe = read_recipes(building.write_params(folder, changes))["teacher"]
    splits = splits.with_tables([t.append_column("raw", t["text"]) for t in splits.tables])
    splits.save(folder / "normalised")
    train_weights(recipe, folder / "normalised", folder / "weights")
    posts = building.recombined(300)["text"].to_pylist()
    probes = [["hatecheck", "", "", hateful, "a case"] for hateful in (True, False)]
    write_json(folder / "probes.json", {"probes": probes, "skipped": {}})
    arguments = recipe, splits, folder / "weights", folder / "model"
    with pytest.raises(LongtailError, match="run the traffic stage first"):
        package_model(*arguments)
    options = {"probes": folder / "probes.json", "probabilities": folder / "saved"}
    package_model(*arguments, traffic=posts, **options)
    return folder / "model", splits, posts


@pytest.fixture(scope="module")
def packaged(tmp_path_factory):
    """A softmax with the three classes that earlier releases gave a combined model."""
    table = pa.table({"text": TEXTS, "label": true_classes()})
    splits = Splits("set", list(COMBINED_CLASSES), ["hate"], table[:440], table[440:], {})
    return package(tmp_path_factory.mktemp("packaged"), splits)


@pytest.fixture(scope="module")
def of_sources(tmp_path_factory):
    return package(tmp_path_factory.mktemp("of_sources"), combined(true_classes(), texts=TEXTS))


def test_a_packaged_model_keeps_its_flag_rate_and_reports_where_its_labels_turn(packaged):
    folder, _, posts = packaged
    model, record = longtail.load(folder), read_json(folder / "training.json")
    assert (model.predict(posts) == "hate").sum() == 30
    for index, key in ((1, "offence_threshold"), (2, "hate_threshold")):
        shares = record[key] * np.array([[1 - 1e-6], [1 + 1e-6]])
        near = shares * np.eye(3)[index] + (1 - shares) * np.eye(3)[0]
        assert list(model.decide(near) == index) == [False, True]
    assert f" is above {record['hate_threshold']:.3f}" in (folder / "README.md").read_text()


@pytest.fixture
def stored(packaged, tmp_path):
    """The softmax model as a folder of format 2."""
    folder = shutil.copytree(packaged[0], tmp_path / "stored")
    content = read_json(folder / "longtail.json") | {"format_version": 2}
    del content["head"]
    write_json(folder / "longtail.json", content)
    return folder


def test_a_stored_model_keeps_its_fingerprint_when_it_is_saved_again(stored, tmp_path):
    longtail.load(stored).save(tmp_path / "copy")
    content = read_json(tmp_path / "copy/longtail.json")
    assert content.pop("format_version") == 2
    del content["language"], content["checksums"]
    content["calibration"] = longtail.load(stored).description.model_dump()["calibration"]
    expected = fingerprint(content, list(file_checksums(stored).items()))
    assert scoring_fingerprint(tmp_path / "copy") == expected


def test_the_two_rules_have_different_fingerprints(packaged, stored):
    assert scoring_fingerprint(packaged[0]) != scoring_fingerprint(stored)


def test_a_stored_model_that_is_saved_at_its_own_threshold_has_the_new_rule(stored, tmp_path):
    model = longtail.load(stored)
    model.with_threshold(model.description.hate_threshold).save(tmp_path / "copy")
    assert read_json(tmp_path / "copy/longtail.json")["format_version"] == 3


def test_a_long_post_is_flagged_if_any_window_is_above_the_threshold(packaged):
    folder, _, posts = packaged
    model, text = longtail.load(folder), " ".join(posts[:40])
    highest = model.predict_proba(windows(text, model.too_long))[:, 2].max()
    labels = [model.with_threshold(highest + step).predict([text])[0] for step in (-1e-6, 1e-6)]
    assert [label == "hate" for label in labels] == [True, False]


def test_a_combined_card_scores_each_set_in_its_own_classes(of_sources):
    folder, splits, _ = of_sources
    card, model = (folder / "README.md").read_text(), longtail.load(folder)
    texts, true = splits.tests["olid"].select(["text", "label"]).to_pydict().values()
    score = f1_score(true, model.predict(texts) != "neither", average="macro")
    auc = roc_auc_score(true, model.predict_proba(texts).max(axis=1))
    for name in ("olid", "validation: olid"):
        assert re.search(rf"\| {name} \| {len(true)} \| {score:.3f} .* {auc:.3f} \([^|]+\|\n", card)
    assert f"| olid | OFF | {sum(true)} | {sum(true)} |" in card
    for phrase in (
        "| olid | hate or offensive |",
        "shares authors",
        "flagged as hate",
        "to flag at most 10% of",
    ):
        assert phrase in card


def test_packaging_leaves_the_models_own_probabilities_on_the_test_sets(of_sources):
    folder, splits, _ = of_sources
    expected = longtail.load(folder).predict_proba(splits.tests["olid"]["text"].to_pylist())
    saved = pq.read_table(folder.parent / "saved/olid.parquet")
    np.testing.assert_array_equal(saved["p_hate"], expected[:, 0])
