"""Training on several sets, whose labels each allow one or more of the model's classes."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest
import torch
from scipy import sparse, special
from sklearn.linear_model import LogisticRegression

from longtail.core.errors import LongtailError
from longtail.core.labels import COMBINED_CLASSES, LabelScheme
from longtail.core.splits import Splits
from longtail.models.runtimes.torch_scorer import NetworkScorer
from longtail.text.profiles import normaliser
from longtail.text.vector_sources import VectorTable
from longtail.training.estimators import fit_softmax
from longtail.training.examples import dress, dressed, labelled_examples
from longtail.training.fit import fit_model
from longtail.training.module import SourceOffsets, cross_entropy
from tests.building import every_architecture, prepare

WORDS = ["friend", "idiot", "clown"]  # they stand for neither, offensive and hate
HATE_OR_NOT = LabelScheme(["no", "yes"], ["yes"], [[True, True, False], [False, False, True]])
RUDE_OR_NOT = LabelScheme(["no", "yes"], ["yes"], [[True, False, False], [False, True, True]])
SEXIST_OR_NOT = LabelScheme(["no", "yes"], ["yes"], [[True, True, False], [False, True, True]])


def two_sources(profile):
    """No row is labelled `offensive`. Only the two sources together tell which posts are."""
    schemes, rows = {"hate": HATE_OR_NOT, "rude": RUDE_OR_NOT}, []
    for number in range(420):
        source, true = list(schemes)[number % 2], number % 3
        label = int(schemes[source].allows[1][true])
        text = f"{['you are', 'what', 'such', 'just', 'such such'][number % 5]} a {WORDS[true]}"
        row = {"text": text, profile: normaliser(profile)(text), "label": label, "source": source}
        rows.append(row | {"id": str(number), "allowed": schemes[source].allows[label]})
    table = pa.Table.from_pylist(rows)
    return Splits("combined", [*COMBINED_CLASSES], ["hate"], table[:360], table[360:], {}, schemes)


def test_a_set_is_scored_by_summing_the_classes_that_each_label_allows():
    found = np.array([[0.5, 0.3, 0.2], [0.1, 0.6, 0.3], [0.3, 0.6, 0.1]])
    np.testing.assert_allclose(HATE_OR_NOT.probabilities(found)[:, 1], [0.2, 0.3, 0.1])
    np.testing.assert_allclose(SEXIST_OR_NOT.probabilities(found)[0], [0.8 / 1.3, 0.5 / 1.3])
    # The first label is hate, as a low threshold would make it. Both classes allow the others.
    assert SEXIST_OR_NOT.labels(np.array([2, 1, 1]), found).tolist() == [1, 1, 0]


def test_the_loss_is_minus_the_log_of_the_allowed_probability():
    logits = torch.tensor([[0.5, 0.3, 0.2]]).log().repeat(3, 1).requires_grad_()
    losses = cross_entropy(logits, torch.tensor([[1, 1, 0], [0, 0, 1], [0.25, 0.75, 0]]))
    expected = [np.log(0.8), np.log(0.2), 0.25 * np.log(0.5) + 0.75 * np.log(0.3)]
    np.testing.assert_allclose(-losses.detach(), expected, rtol=1e-6)
    losses.sum().backward()
    np.testing.assert_allclose(logits.grad[0], [0.5 - 0.625, 0.3 - 0.375, 0.2], atol=1e-6)


@pytest.mark.parametrize(("rule", "share"), [("whole", 1), ("split", 0.5)])
def test_a_class_that_both_labels_allow_counts_whole_or_is_split(rule, share, tmp_path):
    splits = two_sources("light")
    rows = splits.training[:6].to_pylist()
    for row in rows[1::2]:
        row.update(source="sexist", allowed=SEXIST_OR_NOT.allows[row["label"]])
    splits = replace(splits, schemes={"hate": HATE_OR_NOT, "sexist": SEXIST_OR_NOT})
    recipe = prepare(tmp_path, {"model.arch": "linear"}).model_copy(update={"shared_classes": rule})
    targets = labelled_examples(recipe, splits, pa.Table.from_pylist(rows)).targets
    losses = cross_entropy(torch.tensor([[0.5, 0.3, 0.2]] * 6).log(), torch.from_numpy(targets))
    sexist, not_sexist = 0.3 * share + 0.2, 0.5 + 0.3 * share
    expected = [0.8, sexist, 0.2, not_sexist, 0.8, sexist]
    np.testing.assert_allclose((-losses).exp(), expected, rtol=1e-6)


def test_offsets_average_zero_and_skip_pseudo_labelled_rows():
    offsets = SourceOffsets(np.array([0, 1, 1]), 2)
    offsets.offsets.data = torch.tensor([[3.0, 0], [1, 4]])
    assert offsets(np.array([2, 0, 3])).tolist() == [[-1, 2], [1, -2], [0, 0]]


def test_with_whole_labels_the_regression_is_scikit_learns():
    random = np.random.default_rng(0)
    matrix, weights = random.normal(size=(200, 5)), random.uniform(0.5, 2, 200)
    labels = (matrix[:, :3] + random.normal(size=(200, 3))).argmax(axis=1)
    expected = LogisticRegression(C=0.3, tol=1e-8).fit(matrix, labels, weights)
    weight, bias = fit_softmax(
        sparse.csr_matrix(matrix), np.eye(3)[labels], weights, np.zeros(200, int), 0.3
    )
    found = special.softmax(matrix @ weight + bias, axis=1)
    np.testing.assert_allclose(found, expected.predict_proba(matrix), atol=2e-3)


def test_offsets_stop_a_sources_style_from_standing_for_its_labels():
    """The one feature only tells the sources apart, and the second source has far more hate."""
    sources = np.repeat([0, 1], 500)
    labels = (np.arange(1000) % 10 < np.where(sources, 9, 1)).astype(int)
    matrix = sparse.csr_matrix(0.2 * sources[:, None])
    with_offsets, without = (
        fit_softmax(matrix, np.eye(2)[labels], np.ones(1000), own, 1.0)[0][0, 1]
        for own in (sources, 0 * sources)
    )
    assert abs(with_offsets) < without / 10


@pytest.mark.parametrize("arch", every_architecture())
def test_every_architecture_learns_a_class_that_no_single_label_names(arch, quick, tmp_path):
    recipe = prepare(tmp_path, quick | {"model.arch": arch})
    recipe = recipe.model_copy(update={"source_offsets": True})
    settings = recipe.model_settings()
    vectors = {
        name: VectorTable.load(tmp_path / "data/vectors/teacher" / name)
        for name in settings.vector_sources()
    }
    fitted, record = fit_model(recipe, two_sources(settings.profile), vectors, [], tmp_path)
    scorer = NetworkScorer(fitted, "cpu", "fp32") if settings.is_network else fitted
    texts = [f"what a {word}" for word in WORDS]
    inputs = [settings.model_input(text, normaliser(settings.profile)(text)) for text in texts]
    assert scorer.logits(inputs).argmax(axis=1).tolist() == [0, 1, 2]
    assert record["validation_macro_f1"] == 1


def test_classes_are_weighted_within_each_source(tmp_path):
    splits = two_sources("light")
    recipe = prepare(tmp_path, {"model.arch": "linear"})
    examples = labelled_examples(recipe, splits, splits.training)
    # The first source has one "yes" in three, and the second has two.
    assert examples.weights[:6].tolist() == [0.75, 0.75, 1.5, 1.5, 0.75, 0.75]


def test_dressing_keeps_each_post_and_adds_only_what_harmless_posts_hold():
    texts = [f"post{number}" for number in range(200)]
    changed = dress(texts, ["@someone lovely #Sunday 🌞"], 0.25, seed=0)
    assert changed == dress(texts, ["@someone lovely #Sunday 🌞"], 0.25, seed=0)
    assert len(changed) == 50
    assert all(texts[row] in text.split() and text != texts[row] for row, text in changed.items())
    added = {word for row, text in changed.items() for word in text.split() if word != texts[row]}
    assert added == {"lovely", "#Sunday", "🌞"}


def test_no_word_of_an_offensive_post_is_used_as_dressing(tmp_path):
    splits = two_sources("light")
    recipe = prepare(tmp_path, {"model.arch": "linear", "train.dressing": 1.0})
    plain = labelled_examples(recipe, splits, splits.training)
    found = dressed(recipe, plain)
    assert dressed(recipe.model_copy(update={"dressing": 0}), plain) is plain
    assert replace(found, texts=plain.texts, raw=plain.raw).targets is plain.targets
    for before, after in zip(plain.texts, found.texts, strict=True):
        assert after != before
        assert [after.count(word) for word in WORDS[1:]] == [before.count(w) for w in WORDS[1:]]


def test_dressing_falls_back_on_posts_that_are_not_hate_and_refuses_without_any(tmp_path):
    splits = two_sources("light")
    recipe = prepare(tmp_path, {"model.arch": "linear", "train.dressing": 1.0})
    plain = labelled_examples(recipe, splits, splits.training[::2])  # the source of hate or not
    for before, after in zip(plain.texts, dressed(recipe, plain).texts, strict=True):
        assert after != before
        assert after.count("clown") == before.count("clown")
    with pytest.raises(LongtailError, match="there are none"):
        dressed(recipe, replace(plain, targets=np.ones_like(plain.targets)))
