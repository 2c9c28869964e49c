"""Networks as ONNX graphs: tracing them for the engine `int8`, and for `longtail export`."""

import io
import json
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from importlib.util import find_spec
from itertools import chain
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from longtail.core.errors import LongtailError, first_line
from longtail.core.files import atomic_file
from longtail.models.model import Model
from longtail.models.network import Network
from longtail.models.runtimes.fast_bert import PackedEncoder, can_pack
from longtail.models.runtimes.onnx_scorer import open_session
from longtail.models.tokens import Encoded

# An ONNX graph is one protobuf message, and those end at 2 GiB.
MAX_PARAMETERS = 500_000_000
TOLERANCE = 1e-4  # the most that an export may move any probability
_INPUTS = ("input_ids", "attention_mask")
_WORDS = "you people are such pathetic idiots, and I love this day! @USER 😂 #Weekend".split()  # noqa: SIM905


def onnx_installed() -> bool:
    return all(map(find_spec, ["onnx", "onnxruntime"]))


def _fits_in_onnx(module: nn.Module) -> bool:
    arrays = (*module.parameters(), *module.buffers())
    return sum(array.numel() for array in arrays) <= MAX_PARAMETERS


def _example_batch(net: Network) -> tuple[Tensor, Tensor]:
    """Tokens and mask. The lengths differ, so that a trace cannot skip the mask."""
    return Encoded.of(net.encode(["one two three four five", "one"])).pad(np.arange(2))


def trace(
    module: nn.Module, inputs: tuple[Tensor, Tensor], names: Sequence[str], output: str
) -> bytes:
    """The graph of a module on the CPU, for inputs of any shape (batch, time)."""
    if not _fits_in_onnx(module):
        raise LongtailError(f"ONNX holds up to {MAX_PARAMETERS:,} weights, and this model has more")
    graph = io.BytesIO()
    try:
        with warnings.catch_warnings(action="ignore"):
            torch.onnx.export(
                module.eval(),
                inputs,
                graph,  # type: ignore[arg-type]
                input_names=list(names),
                output_names=[output],
                dynamic_axes={n: {0: "batch", 1: "time"} for n in names} | {output: {0: "batch"}},
                opset_version=20,  # the first with GELU as one operator
                dynamo=False,
            )
    except Exception as error:  # a model's own code may raise anything when it is traced
        raise LongtailError(f"this model does not convert to ONNX ({first_line(error)})") from None
    return graph.getvalue()


def can_run(net: Network) -> bool:
    return onnx_installed() and _fits_in_onnx(net)


def packed_graph(net: Network) -> bytes:
    module = PackedEncoder(net) if can_pack(net) else net
    try:
        return trace(module, _example_batch(net), ["tokens", "mask"], "logits")
    except LongtailError as error:
        raise LongtailError(f"{error}; choose the engine exact") from None


class _AsTransformers(nn.Module):
    """The network, taking the inputs that a `transformers` tokenizer gives."""

    def __init__(self, net: Network) -> None:
        super().__init__()
        self.net = net

    def forward(self, tokens: Tensor, mask: Tensor) -> Tensor:
        return self.net(tokens * mask, mask != 0)


def export(folder: Path, target: Path, user_texts: Iterable[list[str]] = ()) -> tuple[int, float]:
    """Write the graph; give the number of texts checked, and the largest gap in probability."""
    model = Model.load(folder, device="cpu", precision="fp32")
    if not model.description.model_settings().is_network:
        raise LongtailError(
            f"{model.description.arch} is no network, so it has no ONNX form; score with "
            "longtail.load, or train a student that is one"
        )
    if not onnx_installed():
        raise LongtailError("export needs onnx and onnxruntime; install longtail's onnx extra")
    import onnx

    net = model.scorer.net  # type: ignore[attr-defined]
    tokens, mask = _example_batch(net)
    traced = trace(_AsTransformers(net), (tokens, mask.long()), _INPUTS, "logits")
    graph = onnx.load_model_from_string(traced)
    described = model.description.model_dump() | model.description.stated_thresholds()
    onnx.helper.set_model_props(graph, {"longtail": json.dumps(described)})
    content = graph.SerializeToString()

    count, gap = 0, 0.0
    with _blaming_the_graph():
        session = open_session(content)
    for texts in chain(_shapes(), user_texts):
        encoded = model.scorer.encode(model.inputs(texts)[0])
        wanted = model.scorer.score(encoded)
        for rows in encoded.sorted_batches(4096):
            arrays = (part.astype(np.int64) for part in encoded.padded(rows))
            with _blaming_the_graph():
                (logits,) = session.run(None, dict(zip(_INPUTS, arrays, strict=True)))
            both = map(model.description.probabilities, (logits, wanted[rows]))
            gap = np.maximum(gap, np.abs(np.subtract(*both)).max())
        count += len(texts)
    if not gap <= TOLERANCE:
        raise LongtailError(
            f"the ONNX form's probabilities differ by up to {gap:.2g}, over the limit of "
            f"{TOLERANCE:g}, so it was not written; score with longtail.load"
        )
    with atomic_file(target) as path:
        path.write_bytes(content)
    return count, float(gap)


@contextmanager
def _blaming_the_graph() -> Iterator[None]:
    try:
        yield
    except Exception as error:  # ONNX Runtime's errors share no base class
        raise LongtailError(
            f"this model's ONNX form does not run ({first_line(error)}); score with longtail.load"
        ) from None


def _shapes() -> Iterator[Sequence[str]]:
    """Batches of many sizes and lengths, since a trace can fix the shape that it first saw."""
    random = np.random.default_rng(0)
    for lengths in ([0], [1], [2, 3], [7], range(4, 40), [5, 90, 600]):
        yield [" ".join(random.choice(_WORDS, length)) for length in lengths]
