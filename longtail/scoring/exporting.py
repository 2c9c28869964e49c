"""A model as one ONNX file, which is kept only if it gives the original's scores."""

import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from pathlib import Path

import numpy as np
from scipy import special
from torch import Tensor, nn

from longtail.nets.parts.encoded import Encoded
from longtail.nets.parts.network import Network
from longtail.runtime.errors import LongtailError, first_line
from longtail.runtime.outputs import atomic_file
from longtail.scoring import onnx_graphs
from longtail.scoring.model import Model
from longtail.scoring.network import NetworkScorer

TOLERANCE = 1e-4  # in any probability
INPUTS = ("input_ids", "attention_mask")
_WORDS = "you people are such pathetic idiots, and I love this day! @USER 😂 #Weekend".split()  # noqa: SIM905


class _AsTransformers(nn.Module):
    """The network, taking the inputs that a `transformers` tokenizer gives."""

    def __init__(self, net: Network) -> None:
        super().__init__()
        self.net = net

    def forward(self, tokens: Tensor, mask: Tensor) -> Tensor:
        return self.net(tokens * mask, mask != 0)


def export(folder: Path, target: Path, own_texts: Iterable[list[str]] = ()) -> tuple[int, float]:
    """Write the graph; give the number of texts checked, and the largest gap in probability."""
    model = Model.load(folder, device="cpu", precision="fp32")
    if not isinstance(model.scorer, NetworkScorer):
        raise LongtailError(
            f"{model.description.arch} is no network, so it has no ONNX form; score with "
            "longtail.load, or train a student that is one"
        )
    if not onnx_graphs.installed():
        raise LongtailError("export needs onnx and onnxruntime; install longtail's onnx extra")
    import onnx

    net = model.scorer.net
    tokens, mask = onnx_graphs.example(net)
    traced = onnx_graphs.trace(_AsTransformers(net), (tokens, mask.long()), INPUTS, "logits")
    graph = onnx.load_model_from_string(traced)
    described = model.description.model_dump() | model.description.stated_thresholds()
    onnx.helper.set_model_props(graph, {"longtail": json.dumps(described)})
    content = graph.SerializeToString()

    count, gap = 0, 0.0
    with _blaming_the_graph():
        session = onnx_graphs.session(content)
    for texts in chain(_shapes(), own_texts):
        encoded = Encoded.of(net.encode(model.inputs(texts)[0]))
        wanted = model.scorer.score(encoded)
        for rows in encoded.sorted_batches(4096):
            arrays = (part.long().numpy() for part in encoded.pad(rows))
            with _blaming_the_graph():
                (logits,) = session.run(None, dict(zip(INPUTS, arrays, strict=True)))
            both = map(model.description.calibrate, (special.softmax(logits, 1), wanted[rows]))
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
