"""The quickest ways to run a BERT classifier with stock tools, for `benchmarks.interfaces`.

Each gets raw texts in batches that are sorted by length, and gives logits. CTranslate2 and OpenVINO
take part if they are installed.
"""

import sys
from collections.abc import Callable, Iterator
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
import torch
from transformers import AutoModelForSequenceClassification, AutoTokenizer, pipeline

from longtail.core import hardware
from longtail.models.runtimes.onnx_export import trace
from longtail.models.runtimes.onnx_scorer import open_session

BATCH = 16
PLAIN = "transformers.pipeline, fp32"
_INPUTS = ["input_ids", "attention_mask"]

Peer = Callable[[list[str]], np.ndarray]
Forward = Callable[[dict[str, np.ndarray]], np.ndarray]


class _Logits(torch.nn.Module):
    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model

    def forward(self, tokens: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
        return self.model(input_ids=tokens, attention_mask=mask).logits


def peers(folder: Path, scratch: Path) -> Iterator[tuple[str, Peer]]:
    """Each is loaded when it is asked for. The first is `transformers` itself."""
    tokenizer = AutoTokenizer.from_pretrained(folder)
    model = AutoModelForSequenceClassification.from_pretrained(folder, use_kernels=False)
    yield PLAIN, partial(_through_pipeline, model, tokenizer)

    example = tokenizer(["one two three", "one"], padding=True, return_tensors="pt")
    inputs = example["input_ids"], example["attention_mask"]
    (graph := scratch / "fp32.onnx").write_bytes(trace(_Logits(model), inputs, _INPUTS, "logits"))
    runtimes = [_onnx_runtime(graph)]
    runtimes += [_ctranslate2(folder, model, scratch)] if find_spec("ctranslate2") else []
    runtimes += [_openvino(graph)] if find_spec("openvino") else []
    for runtime in runtimes:
        for name, forward in runtime:
            yield name, partial(_in_sorted_batches, forward, tokenizer)


def _through_pipeline(model: Any, tokenizer: Any, texts: list[str]) -> np.ndarray:
    classify = pipeline("text-classification", model, tokenizer=tokenizer, device="cpu")
    order = np.argsort(list(map(len, tokenizer(texts)["input_ids"])))
    options = {"batch_size": BATCH, "truncation": True, "top_k": None, "function_to_apply": "none"}
    answers: Any = classify([texts[row] for row in order], **options)
    by_name = [{each["label"]: each["score"] for each in answer} for answer in answers]
    names = [model.config.id2label[number] for number in range(model.config.num_labels)]
    return np.array([[scores[name] for name in names] for scores in by_name])[np.argsort(order)]


def _in_sorted_batches(forward: Forward, tokenizer: Any, texts: list[str]) -> np.ndarray:
    tokens = tokenizer(texts, truncation=True)["input_ids"]
    order, logits = np.argsort(list(map(len, tokens))), []
    for start in range(0, len(order), BATCH):
        batch = {"input_ids": [tokens[row] for row in order[start : start + BATCH]]}
        logits.append(forward(dict(tokenizer.pad(batch, return_tensors="np"))))
    return np.vstack(logits)[np.argsort(order)]


def _onnx_runtime(graph: Path) -> Iterator[tuple[str, Forward]]:
    def loaded(path: Path) -> Forward:
        session = open_session(str(path))
        return lambda batch: session.run(None, batch)[0]

    yield "ONNX Runtime, fp32", loaded(graph)
    from onnxruntime.quantization import quantize_dynamic

    quantize_dynamic(graph, graph.with_stem("int8"), per_channel=True, reduce_range=True)
    yield "ONNX Runtime, int8", loaded(graph.with_stem("int8"))


def _ctranslate2(folder: Path, model: Any, scratch: Path) -> Iterator[tuple[str, Forward]]:
    import ctranslate2

    converter = ctranslate2.converters.TransformersConverter(str(folder))
    converted = converter.convert(str(scratch / "ctranslate2"))
    weight, bias = (each.detach().numpy() for each in model.classifier.parameters())

    def forward(encoder: Any, batch: dict[str, np.ndarray]) -> np.ndarray:
        rows = zip(*map(batch.__getitem__, _INPUTS), strict=True)
        output = encoder.forward_batch([tokens[mask == 1].tolist() for tokens, mask in rows])
        return np.array(output.pooler_output) @ weight.T + bias

    for name, kind in {"fp32": "float32", "int8": "int8"}.items():
        encoder = ctranslate2.Encoder(converted, compute_type=kind, intra_threads=hardware.cores())
        yield f"CTranslate2, {name}", partial(forward, encoder)


def _openvino(graph: Path) -> Iterator[tuple[str, Forward]]:
    sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]  # or it reports its use
    import openvino

    def loaded(kind: str) -> Forward:
        options = {"INFERENCE_PRECISION_HINT": kind, "INFERENCE_NUM_THREADS": hardware.cores()}
        options["ENABLE_HYPER_THREADING"] = True
        compiled = openvino.Core().compile_model(graph, "CPU", options)
        return lambda batch: compiled(batch)[0]

    yield "OpenVINO, fp32", loaded("f32")
    if hardware.choose("cpu", "auto")[1] == "bf16":
        yield "OpenVINO, bf16", loaded("bf16")
