"""Encoders in ONNX Runtime, against transformers."""

import json
import shutil

import numpy as np
import onnx
import pytest
import torch
from safetensors.numpy import load_file
from scipy.special import softmax
from transformers import AutoConfig, AutoModelForSequenceClassification, AutoTokenizer

import longtail
from longtail.core.params import Params
from longtail.models.folder import Description
from longtail.models.runtimes.bert_graph import BertGraph
from tests.building import ROOT, python, sample_rows

TEXTS = ["", "[PAD] you [PAD] idiot", "idiot " * 300, *(r["text"] for r in sample_rows()[:150])]


def write_model(folder, checkpoint, model_type="bert", seed=0, **changes):
    """An untrained model folder, and transformers' logits for the texts."""
    tokenizer = AutoTokenizer.from_pretrained(checkpoint)
    sizes = {"hidden_size": 32, "num_attention_heads": 2, "intermediate_size": 64} | changes
    sizes |= {"vocab_size": len(tokenizer), "num_hidden_layers": 2, "pad_token_id": 1}
    torch.manual_seed(seed)
    config = AutoConfig.for_model(model_type, num_labels=3, **sizes)
    model = AutoModelForSequenceClassification.from_config(config).eval()
    for weight in model.parameters():  # as they start, every tweet gets nearly the same scores
        weight.data.add_(torch.randn_like(weight), alpha=0.15)
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    settings = Params(ROOT / "params.yaml").get("model.bert", dict)
    Description.uncalibrated("bert", settings, ["a", "b", "c"], ["b"]).save(folder)
    options = {"truncation": True, "max_length": settings["max_tokens"], "return_tensors": "pt"}
    with torch.no_grad():
        return model(**tokenizer(TEXTS, padding=True, **options)).logits.numpy()


@pytest.mark.parametrize(
    ("model_type", "changes", "runtime"),
    [
        ("bert", {}, "onnxruntime"),
        ("roberta", {}, "onnxruntime"),
        ("xlm-roberta", {}, "onnxruntime"),
        ("bert", {"hidden_act": "relu"}, "torch"),
    ],
)
def test_an_encoder_gives_the_logits_of_transformers(
    model_type, changes, runtime, checkpoint, tmp_path, monkeypatch
):
    expected = write_model(tmp_path, checkpoint, model_type, **changes)
    assert expected.std(axis=0).max() > 0.02
    scorer = longtail.load(tmp_path, device="cpu").scorer
    assert scorer.runtime == runtime
    if runtime != "torch":
        monkeypatch.setattr("longtail.core.hardware.cores", lambda: 3)
    np.testing.assert_allclose(scorer.logits(TEXTS), expected, atol=2e-5)
    np.testing.assert_allclose(scorer.logits(TEXTS[3:4]), expected[3:4], atol=2e-5)
    assert sum(scorer.net.encode(TEXTS), []) == scorer.encode(TEXTS).tokens.tolist()  # noqa: RUF017


def test_the_beginning_of_a_long_post_is_not_scored_for_nothing(checkpoint, tmp_path, monkeypatch):
    write_model(tmp_path, checkpoint)
    model, longest = longtail.load(tmp_path, device="cpu"), []
    expected = softmax(model.scorer.logits(list(map(model.normalise, TEXTS))), axis=1)
    score = model.scorer.score
    monkeypatch.setattr(model.scorer, "score", lambda e: longest.append(max(e.lengths)) or score(e))
    found = model.predict_proba(TEXTS[2:])
    np.testing.assert_allclose(found[1:], expected[3:], atol=1e-5)
    np.testing.assert_allclose(found[:1], model.predict_proba(TEXTS[2:3]), atol=1e-5)
    assert max(longest) < model.description.settings["max_tokens"]


def test_the_graph_is_valid_onnx(checkpoint, tmp_path):
    write_model(tmp_path, checkpoint)
    config = json.loads((tmp_path / "config.json").read_text())
    graph = BertGraph(config, load_file(tmp_path / "model.safetensors"))
    model = onnx.load_model_from_string(graph.model)
    for tensor in model.graph.initializer:
        if tensor.name in graph.weights:
            tensor.CopyFrom(onnx.numpy_helper.from_array(graph.weights[tensor.name], tensor.name))
    onnx.checker.check_model(model, full_check=True)


def test_a_loaded_model_keeps_its_weights_when_its_folder_changes(checkpoint, tmp_path):
    first = write_model(tmp_path / "model", checkpoint)
    scorer = longtail.load(tmp_path / "model", device="cpu").scorer
    second = write_model(tmp_path / "other", checkpoint, seed=1)
    shutil.copytree(tmp_path / "other", tmp_path / "model", dirs_exist_ok=True)
    np.testing.assert_allclose(scorer.logits(TEXTS), first, atol=2e-5)
    with pytest.raises(longtail.LongtailError, match="checksum has changed"):
        scorer.net.encode(TEXTS)
    reloaded = longtail.load(tmp_path / "model", device="cpu").scorer
    np.testing.assert_allclose(reloaded.logits(TEXTS), second, atol=2e-5)


def test_predicting_imports_nothing_slow_and_writes_nothing(checkpoint, tmp_path, cache_home):
    write_model(tmp_path / "model", checkpoint)
    before = sorted(tmp_path.rglob("*"))
    arguments = ["predict", tmp_path / "model", "--text", "hi", "--device", "cpu"]
    result = python("-X", "importtime", "-m", "longtail", *arguments)
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert result.stdout.startswith("id,label,p_a")
    assert "onnxruntime" in imported
    assert not imported & {"torch", "transformers", "onnx", "scipy", "sklearn", "huggingface_hub"}
    assert sorted(tmp_path.rglob("*")) == before
