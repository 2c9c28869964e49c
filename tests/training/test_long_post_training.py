"""A long post trains on its most hateful window, and a CPU's quicker forward pass is exact."""

import threading

import numpy as np
import pyarrow as pa
import pytest
import torch

from longtail.core.splits import Splits
from longtail.models.model import Model
from longtail.models.network import network_type
from longtail.models.runtimes import cpu_forward
from longtail.models.runtimes.cpu_forward import in_halves
from longtail.models.windows import most_hateful
from longtail.packaging import train_model
from longtail.text.profiles import normaliser
from longtail.training.batches import Rows
from longtail.training.examples import Examples
from longtail.training.module import post_logits
from tests.building import prepare, tiny_checkpoint

FILLER = ["photos", "from", "the", "museum", "are", "up", "you", "are", "such", "a", "friend"]


def long_posts(profile, words):
    """Only the last word of a post tells its class."""
    random = np.random.default_rng(0)
    texts = [
        " ".join([*random.choice(FILLER, words), "idiot" if row % 2 else "brilliant"])
        for row in range(240)
    ]
    columns = {"id": list(map(str, range(240))), "text": texts, "label": np.arange(240) % 2}
    table = pa.table(columns | {profile: list(map(normaliser(profile), texts))})
    return Splits("long", ["NOT", "OFF"], ["OFF"], table[:160], table[160:200], {"t": table[200:]})


def accuracy(folder, changes, words):
    recipe = prepare(folder, changes)
    splits = long_posts(recipe.settings["profile"], words)
    splits.save(folder / "data/normalised")
    vectors = folder / "data/vectors/teacher"
    train_model(recipe, folder / "data/normalised", folder / "model", vectors=vectors)
    model = Model.load(folder / "model", device="cpu", precision="fp32")
    found = model.predict(splits.tests["t"]["text"].to_pylist())
    return np.mean((found == "OFF") == splits.tests["t"]["label"].to_numpy())


@pytest.mark.slow
@pytest.mark.parametrize("arch", ["bert", "cnn"])
def test_a_network_learns_from_the_end_of_a_long_post(arch, quick, tmp_path):
    changes = quick | {"model.arch": arch, f"model.{arch}.max_tokens": 16, "train.epochs": 12}
    assert accuracy(tmp_path / "windows", changes, 24) == 1
    assert accuracy(tmp_path / "truncate", changes | {"train.long_posts": "truncate"}, 24) < 0.8


def test_linear_is_fitted_on_the_windows_that_it_will_score(quick, tmp_path):
    """In a whole long post, the one word that matters has a tiny share of the features."""
    margins = {}
    for rule in ("windows", "truncate"):
        changes = quick | {"model.arch": "linear", "train.long_posts": rule}
        accuracy(tmp_path / rule, changes, 400)
        model = Model.load(tmp_path / rule / "model", device="cpu", precision="fp32")
        found = model.predict_proba(long_posts("light", 400).tests["t"]["text"].to_pylist())[:, 1]
        margins[rule] = found[1::2].mean() - found[::2].mean()
    assert margins["windows"] > margins["truncate"] > 0


def test_the_most_hateful_window_is_judged_against_the_likeliest_other_class():
    logits = np.array([[0, 0, 9], [0, 5, 4], [0, 0, 1], [2, 0, 0]], float)
    assert most_hateful(logits, [1, 3], [2]) == [0, 2]


def bert(quick, tmp_path, **changes):
    changes = {f"model.bert.{key}": value for key, value in changes.items()}
    settings = prepare(tmp_path, quick | changes).model_settings()
    return network_type("bert").create(settings, ["NOT", "OFF"], {}).train()


def test_windows_take_the_places_of_their_posts_and_pass_on_gradients(quick, tmp_path):
    net = bert(quick, tmp_path, max_tokens=8)
    texts = ["you", " ".join(FILLER), "idiot", " ".join(FILLER[::-1])]
    examples = Examples(texts, np.eye(2, dtype="f")[[0, 1, 1, 0]], np.ones(4), texts)
    batch = Rows.encode(net, examples, str)[np.array([3, 2, 1, 0])]
    read = net.tokenizer.batch_decode(batch.tokens.tolist(), skip_special_tokens=True)
    posts = np.split(np.array(read), np.cumsum(batch.counts)[:-1])
    assert [set(" ".join(post).split()) for post in posts] == [set(t.split()) for t in texts[::-1]]
    with torch.autocast("cpu", torch.bfloat16):
        logits = post_logits(net, batch, [1])
    logits.sum().backward()
    assert logits.shape == (4, 2)
    assert net.training
    assert all(weight.grad is not None for weight in net.parameters())


def test_each_of_several_labels_learns_from_its_own_highest_window(quick, tmp_path):
    net = bert(quick, tmp_path, max_tokens=8).eval()
    weight = net.output_layer(2).weight.data
    weight[1] = -weight[0]  # so one label's highest window is the other's lowest
    texts = ["you", " ".join(FILLER), "idiot", " ".join(FILLER[::-1])]
    examples = Examples(texts, np.zeros((4, 2), "f"), np.ones((4, 2)), texts)
    batch = Rows.encode(net, examples, str)[np.arange(4)]
    posts = net(batch.tokens, batch.mask).split(batch.counts.tolist())
    assert any(len(set(windows.argmax(dim=0).tolist())) == 2 for windows in posts)
    expected = torch.stack([windows.amax(dim=0) for windows in posts])
    torch.testing.assert_close(post_logits(net, batch, [1]), expected, atol=1e-7, rtol=1e-5)


@pytest.fixture
def two_threads():
    before = torch.get_num_threads()
    torch.set_num_threads(2)
    yield
    torch.set_num_threads(before)


def ragged_batch(rows):
    mask = torch.arange(35) < torch.tensor([35, 3, 18, *range(4, rows + 1)])[:, None]
    return torch.randint(5, 50, mask.shape).masked_fill(~mask, 1), mask


@pytest.mark.parametrize(
    ("model_type", "rows", "frozen"),
    [("bert", 3, None), ("bert", 19, 1), ("roberta", 19, None)],  # 19 rows are cut in two
)
def test_the_cpu_pass_gives_the_logits_and_gradients_of_transformers(
    model_type, rows, frozen, quick, tmp_path, two_threads
):
    checkpoint = str(tiny_checkpoint(tmp_path / "c", model_type))
    net = bert(quick, tmp_path, checkpoint=checkpoint, frozen_layers=frozen)
    for module in net.modules():
        if isinstance(module, torch.nn.Dropout):
            module.p = 0.0
    tokens, mask = ragged_batch(rows)
    ours = cpu_forward.logits(net.model, tokens, mask)
    theirs = net.model.eval()(input_ids=tokens, attention_mask=mask.long()).logits
    torch.testing.assert_close(ours, theirs)
    weights, given = [w for w in net.parameters() if w.requires_grad], torch.randn(rows, 2)
    torch.testing.assert_close(*(torch.autograd.grad(x, weights, given) for x in (ours, theirs)))


def test_two_threads_with_dropout_follow_the_seed_to_the_digit(quick, tmp_path, two_threads):
    net, batch, runs = bert(quick, tmp_path), ragged_batch(32), []
    for seed in (0, 0, 0, 1):
        torch.manual_seed(seed)
        gradients = torch.autograd.grad(net(*batch).sum(), list(net.parameters()))
        runs.append(torch.cat([gradient.flatten() for gradient in gradients]))
    assert [torch.equal(runs[0], run) for run in runs[1:]] == [True, True, False]


def test_the_halves_run_side_by_side_and_each_has_half_of_the_threads(two_threads):
    both, weight = threading.Barrier(2), torch.ones(1, requires_grad=True)

    def forward(rows, generator):
        both.wait(timeout=60)
        return weight * torch.arange(17)[rows] * torch.get_num_threads()

    assert in_halves(forward, 17, [weight]).tolist() == list(range(17))
    assert torch.get_num_threads() == 2


def test_dropout_drops_its_share_afresh_each_time_and_follows_the_seed():
    ones = torch.ones(200, 500)
    torch.manual_seed(1)
    first, second = cpu_forward.dropout(ones, 0.2), cpu_forward.dropout(ones, 0.2)
    assert first.unique().tolist() == [0, 1.25]
    assert first.mean().item() == pytest.approx(1, abs=0.01)
    assert ((first == 0) & (second == 0)).float().mean().item() == pytest.approx(0.04, abs=0.005)
    torch.manual_seed(1)
    assert torch.equal(cpu_forward.dropout(ones, 0.2), first)
