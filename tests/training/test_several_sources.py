"""Training on several sources, each of which answers only for some labels."""

import random
from collections import Counter
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest
from scipy.special import logit

from longtail.core.errors import LongtailError
from longtail.core.labels import LabelScheme
from longtail.core.splits import Splits, label_columns
from longtail.models.runtimes.torch_scorer import NetworkScorer
from longtail.text.vector_sources import VectorTable
from longtail.training.augmenting import augmented, deny, dress
from longtail.training.examples import Examples, source_offsets, training_examples
from longtail.training.fit import fit_model
from longtail.training.recipe import StartingModel, read_recipes
from longtail.training.trainer import class_shares
from tests.building import write_params

GAP = np.nan


def splits_of(rows, passes=None, unlevelled=()):
    """Each row has a source, a text, and its answers for hate and for offensive."""
    sources, texts, *answers = map(list, zip(*rows, strict=True))
    columns = {"source": sources, "text": texts, "raw": texts}
    columns["passes"] = [(passes or {}).get(name, 1) for name in sources]
    columns["levelled"] = [name not in unlevelled for name in sources]
    shares = np.array(answers, float).T
    table = pa.table(columns | label_columns(np.where(shares % 1 == 0, shares, GAP), shares))
    schemes = dict.fromkeys(sources, LabelScheme(["yes", "no"], ["yes"]))
    return Splits("combined", ["hate", "offensive"], ["hate"], table, table[::5], {}, schemes, True)


@pytest.fixture
def recipe_of(tmp_path, quick):
    def recipe_of(arch, **changes):
        settings = {"model.arch": arch, f"model.{arch}.profile": "raw"}
        settings |= {"train.class_weights": "none", "train.keep": "last", "model.cnn.epochs": 6}
        recipe = read_recipes(write_params(tmp_path, quick | settings))["teacher"]
        return recipe.model_copy(update=changes)

    return recipe_of


def test_an_offset_is_a_sources_log_odds_less_the_mean_of_those_with_both_answers():
    sources = np.repeat([0, 1, 2], 8)
    targets = np.concatenate([np.arange(8) < yes for yes in (1, 4, 0)])[:, None] * 1.0
    offsets = source_offsets(targets, np.ones_like(targets), [sources == n for n in range(3)])
    lean = logit(0.2) / 2  # with one more of each answer, the shares are 0.2 and 0.5
    assert offsets[:, 0] == pytest.approx(np.repeat([lean, -lean, 0], 8))


@pytest.mark.parametrize("arch", ["linear", pytest.param("cnn", marks=pytest.mark.slow)])
def test_offsets_stop_a_sources_own_word_from_standing_for_its_labels(arch, recipe_of, tmp_path):
    """The one word only tells the sources apart, and the forum has far more hate."""
    shares = {"forum": 7, "chat": 1}
    splits = splits_of(
        [
            (name, f"a {name} post", n % 8 < shares[name], n % 2)
            for name in shares
            for n in range(96)
        ]
    )
    words = ["a", "forum", "chat", "post"]
    table = VectorTable(words, np.random.default_rng(0).normal(0, 0.5, (4, 200)).astype("float32"))
    leads = {}
    for offsets in (True, False):
        recipe = recipe_of(arch, source_offsets=offsets)
        vectors = dict.fromkeys(recipe.vector_sources(), table)
        fitted, _ = fit_model(recipe, splits, vectors, [], tmp_path / str(offsets))
        scorer = NetworkScorer(fitted, "cpu", "fp32") if recipe.loop else fitted
        inputs = [recipe.model_settings().model_input(*[f"a {name} post"] * 2) for name in shares]
        leads[offsets] = -np.diff(scorer.logits(inputs)[:, 0]).item()
    assert leads[False] > 2
    assert abs(leads[True]) < leads[False] / 4


@pytest.mark.parametrize(("arch", "times"), [("cnn", 3), ("linear", 1)])
def test_only_a_network_makes_several_passes_over_a_source(arch, times, recipe_of):
    splits = splits_of(
        [("forum", "a", 1, 1), ("forum", "b", 0, 0), ("chat", "c", 0, GAP)], {"forum": 3}
    )
    examples = training_examples(recipe_of(arch, source_offsets=True), splits)
    assert Counter(examples.raw) == {"a": times, "b": times, "c": 1}
    assert examples.targets[:, 0].tolist() == [text == "a" for text in examples.raw]
    assert len(examples.offsets) == len(examples.raw)


def test_answers_are_weighted_within_each_source_and_gaps_weigh_nothing(recipe_of):
    rows = [("forum", "", n == 0, GAP) for n in range(3)] + [
        ("chat", "", n > 0, 1) for n in range(3)
    ]
    examples = training_examples(recipe_of("linear", class_weights="balanced"), splits_of(rows))
    assert examples.weights.T.tolist() == [[1.5, 0.75, 0.75] * 2, [0, 0, 0, 1, 1, 1]]


def test_dressing_keeps_each_post_and_adds_only_what_harmless_posts_hold():
    texts = [f"post{number}" for number in range(200)]
    changed = dress(texts, ["@someone lovely #Sunday 🌞"], 0.25, seed=0)
    assert changed == dress(texts, ["@someone lovely #Sunday 🌞"], 0.25, seed=0)
    assert len(changed) == 50
    assert all(texts[row] in text.split() and text != texts[row] for row, text in changed.items())
    added = {word for row, text in changed.items() for word in text.split() if word != texts[row]}
    assert added == {"lovely", "#Sunday", "🌞"}


def test_only_a_short_kind_sentence_is_added_whole():
    kind, plain, long = "So glad you came!", "The bus was late.", f"{'very ' * 12}nice."
    post = f"One two three four. {kind} {plain} {long} Five six seven eight."
    texts = " ".join(dress(["post"] * 50, [post], 1, seed=0).values())
    assert [sentence in texts for sentence in (kind, plain, long)] == [True, False, False]


@pytest.mark.parametrize(
    ("answers", "used"),
    [
        ({"friend": (0, 0), "unsure": (0, GAP), "idiot": (0, 1)}, "friend"),
        ({"friend": (0, 0), "guessed": (0, 0.05), "idiot": (0, 1)}, "friend"),
        ({"unsure": (0, GAP), "idiot": (0, 1), "clown": (1, GAP)}, "unsure"),
    ],
)
def test_dressing_comes_from_the_posts_most_surely_harmless(answers, used, recipe_of):
    recipe = recipe_of("linear", dressing=1.0)
    plain = training_examples(recipe, splits_of([("chat", w, *answers[w]) for w in answers] * 9))
    for before, after in zip(plain.raw, augmented(recipe, plain).raw, strict=True):
        assert set(Counter(after.split()) - Counter([before])) == {used}
    with pytest.raises(LongtailError, match="there are none"):
        augmented(recipe, replace(plain, targets=np.ones_like(plain.targets)))


def test_no_label_of_a_starting_model_stands_for_a_harmless_class():
    names = {"classes": ["hate", "insult", "offensive"], "hate_classes": ["hate"]}
    start = StartingModel.model_construct(**names, multi_label=True)
    shares = class_shares(start, ["ok", "offensive", "bad"], [2])
    assert shares.tolist() == [[0, 0, 0], [0, 0, 1], [1, 0, 0]]
    assert class_shares(start, ["NOT", "OFF"], [1]).tolist() == [[0, 0, 0], [0, 0, 1]]


def test_a_guess_is_learnt_from_with_less_weight_than_an_answer(recipe_of):
    rows = [("chat", "a", 0, 0.05), ("chat", "b", 1, 0.7), ("chat", "c", 0, GAP)]
    gold = training_examples(recipe_of("linear"), splits_of(rows))
    assert gold.targets == pytest.approx(np.array([[0, 0.05], [1, 0.7], [0, 0]]))
    assert gold.weights.tolist() == [[1, 0.3], [1, 0.3], [1, 0]]


def test_a_source_that_is_not_levelled_gets_no_class_weights_and_no_offset(recipe_of):
    yeses = {"tweets": 1, "forum": 1, "chat": 3}
    rows = [(name, "", n < yeses[name], GAP) for name in yeses for n in range(4)]
    splits = splits_of(rows, unlevelled=["tweets"])
    gold = training_examples(recipe_of("linear", class_weights="balanced"), splits)
    assert gold.weights[:8, 0] == pytest.approx([1, 1, 1, 1, 2, 2 / 3, 2 / 3, 2 / 3])
    gold = training_examples(recipe_of("linear", source_offsets=True), splits)
    assert gold.offsets[::4, 0] == pytest.approx([0, logit(2 / 6), logit(4 / 6)])


@pytest.mark.parametrize(
    ("claim", "denials"),
    [
        ("Elves are vile.", {"Elves are not vile.", "Elves aren't vile."}),
        ("Elves must go", {"Elves must not go", "Elves must never go"}),
        ("Elves are not clever", set()),
        ("Elves are worse than rats", set()),
        ("Elves are vile and smell", set()),
        ("Elves are vile. Ban them", set()),
        ("Elves are retards", set()),
        ("Knife-ears are vile", set()),  # no harmless post calls them that
    ],
)
def test_only_a_simple_hateful_claim_about_a_neutral_subject_is_denied(claim, denials):
    texts, hateful = ["Elves are tall", claim], np.array([False, True])
    found = [deny(texts, hateful, random.Random(seed)) for seed in range(20)]
    assert {item for each in found for item in each.items()} == {(1, text) for text in denials}


def test_a_denial_is_no_hate_and_does_not_excuse_the_hate_that_follows_it(recipe_of):
    rows = [("chat", "Elves are tall", 0, 0), *[("chat", "Elves are vile", 1, GAP)] * 2]
    recipe = recipe_of("linear", denials=True, source_offsets=True)
    gold = augmented(recipe, training_examples(recipe, splits_of(rows)))
    *_, denial = gold.raw
    assert (len(gold.raw), len(gold.offsets), gold.texts) == (4, 4, gold.raw)
    assert denial in ("Elves are not vile", "Elves aren't vile")
    assert (gold.targets[3].tolist(), gold.weights[3].tolist()) == ([0, 0], [1, 0.3])
    (joined,) = (row for row in range(3) if gold.raw[row].startswith(denial))
    assert (gold.raw[joined].endswith(" Elves are vile"), gold.targets[joined, 0]) == (True, 1)


def test_with_classes_a_denial_is_in_any_that_is_not_hateful(recipe_of):
    texts = ["Elves are tall", "Elves are vile"]
    gold = Examples(texts, np.eye(3, dtype=np.float32)[[2, 0]], np.ones(2), texts, [0])
    assert augmented(recipe_of("linear", denials=True), gold).targets[2].tolist() == [0, 0.5, 0.5]
