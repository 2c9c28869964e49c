"""The networks over word vectors, each against a plain implementation."""

import gzip
import json
import shutil
import string

import numpy as np
import pytest
import torch
from torch import nn
from torch.nn import functional

import longtail
from longtail.core.params import Params
from longtail.models import registry
from longtail.models.folder import read_description
from longtail.models.layers import BiLstm, Convolution, concatenate_tables
from longtail.models.network import network_type
from longtail.models.tokens import Encoded
from longtail.text.vector_sources import VectorTable
from tests.building import ROOT

pytestmark = pytest.mark.filterwarnings("ignore:Using padding='same'")
SHIPPED = Params(ROOT / "params.yaml")
TWEETS = [[5, 9, 7], [8], list(range(5, 27)), [6, 6, 9, 9, 7]]
WORDS = ["the", "Cat", "dog", *map(str, range(30))]


def padded(tweets=TWEETS):
    return Encoded.of(tweets).pad(np.arange(len(tweets)))


def build(arch, **changes):
    key = f"model.{arch}"
    block = SHIPPED.get(key, dict) | changes
    settings = SHIPPED.validate(key, block, registry.settings_type(arch))
    random = np.random.default_rng(0)
    vectors = {
        name: VectorTable(WORDS, random.normal(size=(len(WORDS), 6)).astype(np.float32))
        for name in settings.vector_sources()
    }
    torch.manual_seed(0)
    return network_type(arch).create(settings, ["a", "b"], vectors).eval()


def convolved(layer, inputs):
    """(filters, time) from (time, width), by conv1d with zeros for the ignored positions."""
    weight = torch.zeros(layer.kernel_size, *layer.weight.shape[1:])
    weight[layer.positions] = layer.weight
    return functional.conv1d(inputs.T, weight.permute(1, 2, 0), layer.bias, padding="same").relu()


def pools(features, size):
    return [part.amax(dim=1) for part in features.split(size, dim=1)]


def assert_equals_one_at_a_time(net, plain):
    expected = torch.stack([plain(net.table[tweet]) for tweet in TWEETS])
    torch.testing.assert_close(net(*padded()), expected, atol=1e-5, rtol=1e-5)


@pytest.mark.parametrize("second", [1, 2])
def test_cnn_gru_equals_a_plain_version(second):
    net = build("cnn_gru", second_pool_size=second)

    def plain(words):
        steps = [step for branch in net.branches for step in pools(convolved(branch, words), 4)]
        steps = pools(torch.stack(steps).T, second)
        return net.classifier(net.gru(torch.stack(steps))[0].amax(dim=0))

    assert_equals_one_at_a_time(net, plain)


@pytest.mark.parametrize("arch", ["cnn", "cnn_scnn"])
def test_flat_networks_equal_a_plain_version_padded_to_a_hundred(arch):
    net = build(arch)

    def plain(words):
        full = [functional.pad(convolved(b, words), (0, 100 - len(words))) for b in net.branches]
        return net.classifier(torch.cat([step for branch in full for step in pools(branch, 4)]))

    assert_equals_one_at_a_time(net, plain)


def test_cnn_bilstm_equals_a_plain_version():
    net = build("cnn_bilstm")

    def plain(words):
        steps = torch.stack(pools(convolved(net.convolution, words), 2))
        ends = net.lstm.forwards(steps)[0][-1], net.lstm.backwards(steps.flip(0))[0][-1]
        return net.classifier(torch.cat(ends))

    assert_equals_one_at_a_time(net, plain)


def test_hybrid_cnn_equals_a_plain_version_over_one_hot_characters():
    net = build("hybrid_cnn")
    alphabet = string.ascii_lowercase + string.digits + string.punctuation + " "
    texts = ["the dog", "zebra é !", "7"]

    def plain(text):
        words = net.table[[WORDS.index(w) + 1 if w in WORDS else 0 for w in text.split()]]
        characters = torch.eye(70)[[alphabet.find(character) for character in text]]
        features = [convolved(branch, words) for branch in net.word_branches]
        features += [convolved(branch, characters) for branch in net.character_branches]
        return net.classifier(torch.cat([part.amax(dim=1) for part in features]))

    torch.testing.assert_close(
        net(*padded(net.encode(texts))), torch.stack(list(map(plain, texts)))
    )


@pytest.mark.parametrize(("sizes", "differs"), [([3], True), ([], False)])
def test_only_hybrid_cnns_character_half_tells_unknown_words_apart(sizes, differs):
    net = build("hybrid_cnn", character_windows=sizes)
    first, second = net(*padded(net.encode(["the zebra", "the okapi"])))
    assert torch.allclose(first, second) != differs


def test_gaps_and_sizes_give_the_papers_kernels():
    shapes = build("cnn_scnn").settings.window_shapes()
    assert shapes == ["OO", "OOO", "OOOO", "OXO", "OXOO", "OOXO", "OXXO"]
    other = build("cnn_scnn", windows=[1], skips=[[2, 5]]).settings.window_shapes()
    assert other == ["O", "OXXOO", "OOXXO"]
    with pytest.raises(longtail.LongtailError, match="gap plus 2"):
        build("cnn_scnn", skips=[[2, 3]])


@pytest.mark.parametrize("shape", ["OXO", "OXOO", "OOXO", "OXXO"])
def test_a_skipped_kernel_ignores_its_gap(shape):
    torch.manual_seed(0)
    layer, mask = Convolution(shape, 5, 20), torch.ones(1, len(shape), dtype=torch.bool)
    inputs = torch.randn(1, len(shape), 5, requires_grad=True)
    layer(inputs, mask)[0, 1].sum().backward()  # at step 1 the kernel lies over all the inputs
    assert "".join("O" if row.any() else "X" for row in inputs.grad[0]) == shape


def test_a_convolutions_dropout_drops_its_share_and_keeps_the_mean():
    torch.manual_seed(0)
    layer = Convolution("O", 1, 1, dropout=0.2)
    nn.init.ones_(layer.weight), nn.init.zeros_(layer.bias)
    outputs = layer(torch.ones(1, 40_000, 1), torch.ones(1, 40_000, dtype=torch.bool))
    assert outputs.unique().tolist() == [0, 1.25]
    assert outputs.mean().item() == pytest.approx(1, abs=0.01)


def test_the_bilstm_equals_torchs_over_a_packed_sequence():
    torch.manual_seed(0)
    ours, theirs = BiLstm(3, 4), nn.LSTM(3, 4, batch_first=True, bidirectional=True)
    backwards = {f"{name}_reverse": w for name, w in ours.backwards.state_dict().items()}
    theirs.load_state_dict(ours.forwards.state_dict() | backwards)
    mask = padded()[1]
    inputs = torch.randn(*mask.shape, 3)
    packed = nn.utils.rnn.pack_padded_sequence(inputs, mask.sum(dim=1), True, False)
    expected = nn.utils.rnn.pad_packed_sequence(theirs(packed)[0], batch_first=True)[0]
    torch.testing.assert_close(ours(inputs, mask)[mask], expected[mask])


@pytest.mark.parametrize("arch", ["dme", "cdme"])
def test_a_tokens_weights_sum_to_one_over_the_sources(arch):
    net = build(arch, vectors=["x", "y", "z"])
    projected, weights = net.weighted_sources(*padded())
    assert projected.shape == (4, 3, 22, 256)
    torch.testing.assert_close(weights.sum(dim=1), torch.ones(4, 22, 1))
    assert (weights > 0).all()
    assert weights.std() > 1e-3


@pytest.mark.parametrize(("arch", "contextual"), [("dme", False), ("cdme", True)])
def test_only_cdmes_weights_depend_on_either_neighbour(arch, contextual):
    tweets = [[5, 9, 7], [6, 9, 7], [5, 9, 8]]
    first, *others = build(arch).weighted_sources(*padded(tweets))[1][:, :, 1]
    assert [not torch.allclose(first, other) for other in others] == [contextual] * 2


def test_sources_may_differ_in_words_and_width():
    joined = concatenate_tables(
        [VectorTable(["A", "b"], np.array([[1, 2], [3, 4]])), VectorTable(["a"], np.array([[5]]))]
    )
    assert joined.words == ["A", "b", "a"]
    assert joined.matrix.tolist() == [[1, 2, 5, 0], [3, 4, 0, 0], [0, 0, 5, 0]]


def test_words_are_looked_up_in_their_own_case_and_then_in_lower_case():
    net = build("cnn_gru", profile="offenseval", max_tokens=5)
    assert net.encode(["The Cat, cat DOG dog", ""]) == [[1, 2, 0, 0, 3], [0]]


def test_stop_words_can_be_dropped_and_words_sorted():
    assert build("cnn", drop_stop_words=True).encode(["the dog , 7"]) == [[3]]
    assert build("cnn", word_order="alphabetical").encode(["the dog"]) == [[3, 1]]


@pytest.mark.slow
def test_a_model_keeps_normalising_with_its_own_word_statistics(trained, tmp_path):
    copy = shutil.copytree(trained("cnn_gru"), tmp_path / "model")
    counts = {"unigrams": {"monday": 9, "moo": 9, "d": 9}, "bigrams": {}}
    (copy / "word_statistics.json.gz").write_bytes(gzip.compress(json.dumps(counts).encode()))
    read_description(copy).save(copy)
    assert longtail.load(trained("cnn_gru")).normalise("#mondaymood") == "monday mood"
    assert longtail.load(copy).normalise("#mondaymood") == "monday moo d"
