"""The models of a chain: making them from a labelled sample, and loading them to score."""

import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch

from longtail import architectures
from longtail.hub import from_pretrained
from longtail.labelling import onnx_runtime, prepacking
from longtail.labelling.distilling import distil
from longtail.labelling.labeller import Assignment
from longtail.labelling.ngram_step import NgramStep
from longtail.labelling.onnx_runtime import OnnxScorer
from longtail.labelling.settings import LabellingSettings
from longtail.nets.parts import first_token
from longtail.nets.parts.encoded import Encoded
from longtail.nets.parts.network import network_type
from longtail.runtime.console import log, progress
from longtail.runtime.errors import LongtailError
from longtail.scoring import onnx_graphs
from longtail.scoring.model import Model
from longtail.scoring.network import NetworkScorer

NGRAMS, SMALL, INT8 = "ngrams", "small_encoder", "teacher_int8"
_GRAPH, _WEIGHTS = "int8.onnx", "model.safetensors"
# Work for a tweet, where the teacher's is one. Fixed figures, not timings, so that runs repeat.
_NGRAM_COST, _INT8_COST = 0.004, 0.5
_LARGEST_SMALL = 1 / 3
_RANGE_SAMPLE = 256

# From texts as the teacher reads them, and its tokens for them, to probabilities.
Step = Callable[[list[str], Encoded], np.ndarray]


def fastest_exact(scorer: Any, *, convert: bool) -> tuple[str, Callable[[Encoded], np.ndarray]]:
    """The name of the quickest runtime for a network's own weights, and its scoring function."""
    model = getattr(scorer.net, "model", None)
    if scorer.device == "cpu" and model is not None and first_token.applies_to(model):
        if scorer.precision == "fp32" and convert and onnx_runtime.can_run(scorer.net):
            return "onnxruntime", OnnxScorer(onnx_runtime.export(scorer.net)).score
        if scorer.precision == "bf16" and prepacking.supports_bf16():
            prepacking.prepack(model.base_model.encoder, torch.bfloat16)
    return "torch", scorer.score


def load_step(name: str, engine: Path, teacher: Model) -> Step:
    folder = engine / name
    if name == NGRAMS:
        ngrams = NgramStep.load(folder / _WEIGHTS)
        return lambda _, encoded: ngrams.score(encoded)
    quantised = (folder / _GRAPH).exists()
    if quantised and not onnx_graphs.installed():
        raise LongtailError("this job was begun with the int8 extra; install it on every machine")
    if name == INT8:
        int8 = OnnxScorer((folder / _GRAPH).read_bytes())
        # The other steps learnt from scores that were calibrated already.
        return lambda _, encoded: teacher.description.calibrate(int8.score(encoded))
    classes = teacher.description.classes
    net = network_type("bert").load(_settings(teacher, str(folder)), classes, folder)
    score: Callable[[Encoded], np.ndarray]
    if quantised:
        score = OnnxScorer((folder / _GRAPH).read_bytes()).score
    else:
        scorer = NetworkScorer(net, teacher.device, teacher.precision)
        _, score = fastest_exact(scorer, convert=False)
    return lambda texts, _: score(Encoded.of(net.encode(texts)))


def fit_steps(
    assignment: Assignment,
    settings: LabellingSettings,
    sample: list[str],
    wanted: np.ndarray,
    held_out: int,
    engine: Path,
) -> tuple[dict[str, np.ndarray], dict[str, float]]:
    """Make each step from all but the first `held_out` tweets; give its scores there and its cost.

    `wanted` holds the teacher's probabilities. The work is done here, whatever the executor.
    """
    # A cluster's head may lack the GPU, or the precision, that its workers have.
    place = (assignment.device, assignment.precision)
    if settings.executor == "ray":
        place = ("cpu" if assignment.device == "cpu" else "auto", "auto")
    teacher = Model.load(assignment.model, device=place[0], precision=place[1])
    assert isinstance(teacher.scorer, NetworkScorer)
    net = teacher.scorer.net
    distinct, rows = teacher.inputs(sample)
    texts = [distinct[row] for row in rows]
    taught, logits = texts[held_out:], np.log(wanted[held_out:].clip(1e-9))
    logits -= logits.mean(axis=1, keepdims=True)
    is_encoder = teacher.description.arch == "bert"
    in_int8 = is_encoder and assignment.device == "cpu"
    if in_int8 and settings.engine == "cascade" and not onnx_runtime.can_run(net):
        log.info("no step will run in int8: that needs the int8 extra, and a teacher under 2 GB")
        in_int8 = False

    costs = {}
    if settings.engine == "cascade":
        (engine / NGRAMS).mkdir()
        NgramStep.fit(Encoded.of(net.encode(taught)), logits).save(engine / NGRAMS / _WEIGHTS)
        costs[NGRAMS] = _NGRAM_COST
        if is_encoder and (small := _small_encoder(teacher, settings.small_encoder)):
            if (size := _work(small) / _work(net)) <= _LARGEST_SMALL:
                distil(small, taught, logits, teacher.device, teacher.precision)
                small.save(engine / SMALL)
                costs[SMALL] = size * (_INT8_COST if in_int8 else 1)
                if in_int8:
                    _quantise(small, taught, engine / SMALL)
            else:
                log.info("%s is not much smaller than the teacher", settings.small_encoder)
    if in_int8:
        _quantise(net, taught, engine / INT8)
        costs[INT8] = _INT8_COST

    scores = {}
    with progress("checking", "tweets", held_out * len(costs)) as bar:
        for name in costs:
            step, parts = load_step(name, engine, teacher), []
            for start in range(0, held_out, 2048):
                part = texts[start : min(start + 2048, held_out)]
                parts.append(step(part, Encoded.of(net.encode(part))))
                bar.update(len(part))
            scores[name] = np.vstack(parts)
    return scores, costs


def fetch_small_encoder(arch: str, settings: LabellingSettings) -> None:
    if arch == "bert" and settings.engine == "cascade" and settings.small_encoder:
        from transformers import AutoModel

        from_pretrained(AutoModel, settings.small_encoder)


def drop_unused(engine: Path, used: list[str]) -> None:
    for name in {NGRAMS, SMALL, INT8} - set(used):
        shutil.rmtree(engine / name, ignore_errors=True)


def _settings(teacher: Model, checkpoint: str) -> Any:
    """The teacher's settings for another encoder, of which only the embeddings stay fixed."""
    own = {"checkpoint": checkpoint, "frozen_layers": 0}
    return architectures.settings_type("bert").model_validate(teacher.description.settings | own)


def _small_encoder(teacher: Model, checkpoint: str | None) -> Any:
    if not checkpoint:
        return None
    torch.manual_seed(0)
    settings, classes = _settings(teacher, checkpoint), teacher.description.classes
    return network_type("bert").create(settings, classes, {})


def _work(net: Any) -> int:
    """An encoder's weights outside its embedding table: its multiplications for each token."""
    return net.model.num_parameters(exclude_embeddings=True)


def _quantise(net: Any, texts: list[str], folder: Path) -> None:
    import onnx

    from longtail.labelling.quantising import quantise

    graph = onnx.load_model_from_string(onnx_runtime.export(net.cpu()))
    encoded = Encoded.of(net.encode(texts[:_RANGE_SAMPLE]))
    batches = encoded.sorted_batches(onnx_runtime.TOKEN_BUDGET)
    quantise(graph, (onnx_runtime.feed(encoded, rows) for rows in batches))
    folder.mkdir(exist_ok=True)
    (folder / _GRAPH).write_bytes(graph.SerializeToString())
