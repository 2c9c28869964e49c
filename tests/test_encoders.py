import shutil

import numpy as np
import pytest
import torch
from transformers import pipeline

import longtail
from longtail.nets import bert
from longtail.nets.parts.encoded import Encoded
from tests.building import INSULT, PRAISE, tiny_checkpoint, write_params

TWEETS = [[5, 9, 7], [8], list(range(5, 27)), [6, 6, 9, 9, 7]]


def padded():
    return Encoded.of(TWEETS).pad(np.arange(len(TWEETS)))


def bert_net(tmp_path, checkpoint, frozen=None):
    changes = {"model.bert.checkpoint": str(checkpoint), "model.bert.frozen_layers": frozen}
    settings = write_params(tmp_path, changes).get("model.bert", bert.ModelSettings)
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
