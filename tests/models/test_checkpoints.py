"""Encoders other than BERT, and checkpoints that are not what they seem."""

import io
import shutil

import numpy as np
import pytest
import sentencepiece
import torch
from safetensors.torch import load_file, save_file
from transformers import AutoConfig, AutoModel, AutoTokenizer, BertTokenizer

import longtail
from longtail.models.nets import bert
from longtail.models.registry import EncoderSettings
from longtail.models.tokens import Encoded
from tests.building import INSULT, PRAISE, sample_rows, tiny_checkpoint, write_params

CLASSES = ["NOT", "OFF"]


def settings(tmp_path, checkpoint):
    changes = {"model.bert.checkpoint": str(checkpoint)}
    return write_params(tmp_path, changes).get("model.bert", EncoderSettings)


def create(tmp_path, checkpoint):
    return bert.Net.create(settings(tmp_path, checkpoint), CLASSES, {}).eval()


def logits(net, texts):
    return net(*Encoded.of(net.encode(texts)).pad(np.arange(len(texts))))


@pytest.fixture
def bertweet(tmp_path):
    """Laid out as vinai/bertweet-base is. Its merges spell "idiot"."""
    folder = tiny_checkpoint(tmp_path / "bertweet", "roberta")
    for file in folder.glob("tokenizer*"):
        file.unlink()
    (folder / "tokenizer_config.json").write_text('{"tokenizer_class": "BertweetTokenizer"}')
    (folder / "vocab.txt").write_text("idiot 9\ni@@ 8\nd@@ 7\no@@ 6\nt 5\n")
    (folder / "bpe.codes").write_text("i d 9\ni o 8\nid io 7\nidio t</w> 6\n")
    return folder


def deberta(folder, model_type):
    """Version 2 comes with only a SentencePiece model, as microsoft/deberta-v3-base does."""
    if model_type == "deberta":
        tiny_checkpoint(folder)
    else:
        folder.mkdir()
        model = io.BytesIO()
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=(row["text"] for row in sample_rows()),
            model_writer=model,
            vocab_size=200,
            **{"pad_id": 0, "bos_id": 1, "eos_id": 2, "unk_id": 3, "minloglevel": 2},
            **{"pad_piece": "[PAD]", "bos_piece": "[CLS]", "eos_piece": "[SEP]"},
            unk_piece="[UNK]",
        )
        (folder / "spm.model").write_bytes(model.getvalue())
    config = AutoConfig.for_model(
        model_type,
        **{"hidden_size": 32, "pooler_hidden_size": 32, "intermediate_size": 64},
        **{"vocab_size": 1000, "num_hidden_layers": 2, "num_attention_heads": 2},
        **{"relative_attention": True, "pos_att_type": "c2p|p2c", "initializer_range": 0.2},
    )
    torch.manual_seed(0)
    AutoModel.from_config(config).save_pretrained(folder)
    return folder


def test_a_saved_bertweet_keeps_its_merges(bertweet, tmp_path):
    net = create(tmp_path, bertweet)
    for name in ("saved", "saved again"):
        net.save(tmp_path / name)
        net = bert.Net.load(settings(tmp_path, bertweet), CLASSES, tmp_path / name)
        assert net.encode(["idiot dot"]) == [[0, 4, 6, 7, 8, 2]]
    assert AutoTokenizer.from_pretrained(tmp_path / name).tokenize("idiot") == ["idiot"]


def test_merges_that_are_lost_already_stop_training_but_not_scoring(
    bertweet, tmp_path, monkeypatch
):
    create(tmp_path, bertweet).save(tmp_path / "saved")
    (tmp_path / "saved/bpe.codes").write_text("i d\ni o\nid io\nidio t</w>\n")
    with pytest.raises(longtail.LongtailError, match=r"bpe\.codes"):
        create(tmp_path, tmp_path / "saved")
    warned = []
    monkeypatch.setattr(bert.log, "warning", lambda text, *values: warned.append(text % values))
    net = bert.Net.load(settings(tmp_path, bertweet), CLASSES, tmp_path / "saved")
    assert net.encode(["idiot"]) == [[0, 5, 6, 5, 7, 8, 2]]
    assert "bpe.codes" in warned[0]


def test_a_tokenizer_that_cannot_be_saved_is_refused_before_training(
    checkpoint, tmp_path, monkeypatch
):
    other, save = BertTokenizer(), BertTokenizer.save_pretrained
    monkeypatch.setattr(BertTokenizer, "save_pretrained", lambda _, folder: save(other, folder))
    with pytest.raises(longtail.LongtailError, match="other tokens once it is saved"):
        create(tmp_path, checkpoint)


@pytest.mark.parametrize("model_type", ["deberta", "deberta-v2"])
def test_deberta_trains_in_bf16_and_scores_the_same_once_saved(model_type, tmp_path):
    checkpoint = deberta(tmp_path / "checkpoint", model_type)
    net, texts = create(tmp_path, checkpoint), [INSULT, "hi", PRAISE]
    assert net.tokenizer.unk_token_id not in net.encode(["pathetic idiot"])[0]
    exact = torch.cat([net.model(torch.tensor([row])).logits for row in net.encode(texts)])
    with torch.autocast("cpu", torch.bfloat16):
        rounded = logits(net, texts).float()
    torch.testing.assert_close(rounded, exact, atol=0.1, rtol=0)
    rounded.sum().backward()
    assert all(w.grad.isfinite().all() for w in net.parameters() if w.requires_grad)

    net.save(tmp_path / "saved")
    loaded = bert.Net.load(settings(tmp_path, checkpoint), CLASSES, tmp_path / "saved")
    torch.testing.assert_close(logits(loaded.eval(), texts), exact)


def with_weights(checkpoint, tmp_path, change):
    folder = shutil.copytree(checkpoint, tmp_path / "changed")
    save_file(change(load_file(checkpoint / "model.safetensors")), folder / "model.safetensors")
    return folder


@pytest.mark.parametrize(
    "change",
    [
        lambda weights: {f"module.{name}": weight for name, weight in weights.items()},
        lambda weights: {name: w for name, w in weights.items() if "layer.1" not in name},
        lambda weights: weights | {"embeddings.word_embeddings.weight": torch.zeros(7, 32)},
    ],
    ids=["renamed", "a layer short", "another shape"],
)
def test_an_encoder_that_would_start_at_random_is_refused(change, checkpoint, tmp_path):
    with pytest.raises(longtail.LongtailError, match=r"changed has no weights.*random"):
        create(tmp_path, with_weights(checkpoint, tmp_path, change))


def test_a_checkpoint_needs_no_pooler_or_head_but_a_model_does(checkpoint, tmp_path):
    folder = with_weights(
        checkpoint, tmp_path, lambda weights: {n: w for n, w in weights.items() if "pool" not in n}
    )
    table = load_file(checkpoint / "model.safetensors")["embeddings.word_embeddings.weight"]
    assert create(tmp_path, folder).model.get_input_embeddings().weight.equal(table)
    with pytest.raises(longtail.LongtailError, match="has no weights"):
        bert.Net.load(settings(tmp_path, folder), CLASSES, folder)
