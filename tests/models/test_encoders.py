import json
import re
import shutil

import numpy as np
import pytest
import torch
from safetensors.torch import load_file, save_file
from transformers import pipeline

import longtail
from longtail.models.nets import bert
from longtail.models.registry import EncoderSettings
from longtail.models.tokens import Encoded
from tests.building import INSULT, PRAISE, ROOT, sample_rows, tiny_checkpoint, write_params

OLD, NEW = "a" * 40, "b" * 40
TWEETS = [[5, 9, 7], [8], list(range(5, 27)), [6, 6, 9, 9, 7]]


def padded():
    return Encoded.of(TWEETS).pad(np.arange(len(TWEETS)))


def bert_net(tmp_path, checkpoint, frozen=None):
    changes = {"model.bert.checkpoint": str(checkpoint), "model.bert.frozen_layers": frozen}
    settings = write_params(tmp_path, changes).get("model.bert", EncoderSettings)
    return bert.Net.create(settings, ["a", "b", "c"], {}).eval()


@pytest.mark.parametrize("model_type", ["bert", "roberta"])
def test_encoders_give_the_logits_and_gradients_of_transformers(model_type, tmp_path):
    net = bert_net(tmp_path, tiny_checkpoint(tmp_path / "checkpoint", model_type))
    with torch.no_grad():
        for weight in net.parameters():
            weight.normal_(0, 0.3)
    ours = net(*padded())
    theirs = torch.cat([net.model(torch.tensor([tweet])).logits for tweet in TWEETS])
    torch.testing.assert_close(ours, theirs, atol=1e-5, rtol=1e-4)
    table = net.model.get_input_embeddings().weight
    gradients = [torch.autograd.grad(logits.square().sum(), table) for logits in (ours, theirs)]
    torch.testing.assert_close(*gradients, atol=1e-5, rtol=1e-3)


@pytest.mark.parametrize(
    ("frozen", "trains"),
    [(None, [True, True, True]), (0, [False, True, True]), (9, [False, False, True])],
)
def test_frozen_layers_count_from_the_bottom_and_spare_the_top(
    frozen, trains, tmp_path, checkpoint
):
    encoder = bert_net(tmp_path, checkpoint, frozen).model.bert
    parts = [encoder.embeddings, *encoder.encoder.layer]
    assert [any(w.requires_grad for w in part.parameters()) for part in parts] == trains


@pytest.mark.slow
def test_a_saved_encoder_loads_in_transformers_as_it_is(trained):
    model = longtail.load(trained("bert"))
    texts = [INSULT, PRAISE]
    theirs = pipeline("text-classification", str(trained("bert")), device="cpu")
    answers = theirs(list(map(model.normalise, texts)))
    assert [answer["label"] for answer in answers] == list(model.predict(texts))
    expected = [answer["score"] for answer in answers]
    np.testing.assert_allclose(model.predict_proba(texts).max(axis=1), expected, atol=1e-5)


def test_a_checkpoint_without_a_tokenizer_is_refused(checkpoint, tmp_path):
    bare = shutil.copytree(checkpoint, tmp_path / "bare", ignore=shutil.ignore_patterns("token*"))
    with pytest.raises(longtail.LongtailError, match="tokenizer"):
        bert_net(tmp_path, bare)


@pytest.mark.parametrize(
    ("model_type", "sizes"),
    [
        ("convbert", {"embedding_size": 32}),
        ("fnet", {}),
        ("xlnet", {"d_head": 16, "d_inner": 64}),
        ("distilbert", {"hidden_dim": 64}),
    ],
)
def test_padding_never_changes_an_encoders_scores(model_type, sizes, tmp_path):
    net = bert_net(tmp_path, tiny_checkpoint(tmp_path / "checkpoint", model_type, **sizes))
    with torch.no_grad():
        for weight in net.parameters():
            weight.normal_(0, 0.3)
    alone = torch.cat([net.model(torch.tensor([tweet])).logits for tweet in TWEETS])
    torch.testing.assert_close(net(*padded()), alone, atol=1e-5, rtol=1e-4)
    assert net._ignores_padding == (model_type == "distilbert")


def test_an_encoder_that_would_lose_weights_is_refused(checkpoint, tmp_path):
    copy = shutil.copytree(checkpoint, tmp_path / "relative")
    weights = load_file(checkpoint / "model.safetensors")
    weights["cls.predictions.bias"] = torch.ones(3)  # another task's head is no loss
    save_file(weights, copy / "model.safetensors")
    bert_net(tmp_path, copy)
    weights["encoder.layer.0.attention.self.distance_embedding.weight"] = torch.ones(9, 16)
    save_file(weights, copy / "model.safetensors")
    with pytest.raises(longtail.LongtailError, match=r"distance_embedding.*leave out"):
        bert_net(tmp_path, copy)


def test_no_kernels_are_fetched_from_the_hub(checkpoint, tmp_path):
    assert not bert_net(tmp_path, checkpoint).model.use_kernels


@pytest.fixture
def hub(checkpoint, tmp_path, monkeypatch):
    """A cache of the Hub that holds `some/encoder`, whose main branch has moved on by a commit."""
    model = tmp_path / "hub/models--some--encoder"
    for commit in (OLD, NEW):
        shutil.copytree(checkpoint, model / "snapshots" / commit)
    weights = load_file(checkpoint / "model.safetensors")
    save_file({k: v + 1 for k, v in weights.items()}, model / f"snapshots/{NEW}/model.safetensors")
    (model / "refs").mkdir()
    (model / "refs/main").write_text(NEW)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(model.parent))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)


def test_a_revision_decides_the_weights(hub, checkpoint, tmp_path):
    old, new, wanted = (
        bert_net(tmp_path, name).model.get_input_embeddings().weight
        for name in (f"some/encoder@{OLD}", "some/encoder", checkpoint)
    )
    torch.testing.assert_close(old, wanted)
    torch.testing.assert_close(new, wanted + 1)


@pytest.mark.slow
def test_a_model_records_the_commit_that_it_began_from(hub):
    texts, labels = zip(*((row["text"], row["label"]) for row in sample_rows()[:100]), strict=True)
    encoder = longtail.fit(texts, labels, checkpoint="some/encoder", epochs=1)
    assert encoder.description.settings["checkpoint"] == f"some/encoder@{NEW}"
    vectors = {"embed.sources.bert_table.checkpoint": "some/encoder", "embed.common_words": 0}
    words = longtail.fit(texts, labels, "cnn", profile="light", epochs=1, **vectors)
    record = json.loads((words.folder / "training.json").read_text())
    assert record["vectors"]["bert_table"]["checkpoint"] == f"some/encoder@{NEW}"


def test_the_shipped_checkpoints_are_pinned():
    shipped = (ROOT / "params.yaml").read_text()
    named = re.findall(r"(?m)^ *(?:checkpoint|small_encoder):\s+(\S+)", shipped)
    assert len(named) == 3
    assert all(re.fullmatch(r".+@[0-9a-f]{40}", name) for name in named)
