"""Rewriting an ONNX graph so that its weight matrices multiply in eight bits.

The scales are fixed from a sample, so a tweet's score does not depend on its batch, as it does with
ONNX Runtime's dynamic quantiser. An encoder has a few channels far larger than the rest, which
would leave the others a level or two; as in SmoothQuant (Xiao et al. 2023), each channel is first
shrunk, and its row of the weights stretched to match.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from onnx import ModelProto, NodeProto, helper, numpy_helper

from longtail.models.runtimes.bert_graph import EXTENSIONS
from longtail.models.runtimes.onnx_scorer import open_session

# Without VNNI, x86 adds pairs of products in sixteen bits, which full-range weights overflow.
_WEIGHT_LEVELS = 63
# How much of the unevenness moves to the weights. On BERT-base, 0.5 and 0.9 give larger errors.
_SMOOTHING = 0.75

Feed = Mapping[str, np.ndarray]


def quantise(model: ModelProto, sample: Iterable[Feed]) -> None:
    graph = model.graph
    weights = {weight.name: weight for weight in graph.initializer}
    readers: dict[str, list[NodeProto]] = defaultdict(list)  # products, by the states they read
    for node in graph.node:
        if node.op_type == "MatMul" and node.input[1] in weights:
            readers[node.input[0]].append(node)
    ranges = _channel_ranges(model, list(readers), sample)
    uses = Counter(name for node in graph.node for name in node.input)
    biases = {
        product: (bias, node.output[0])
        for node in graph.node
        if node.op_type == "Add"
        for product, bias in (node.input, node.input[::-1])
        if bias in weights and len(weights[bias].dims) == 1 and uses[product] == 1
    }

    def constant(name: str, values: Any, kind: type) -> str:
        graph.initializer.append(numpy_helper.from_array(np.asarray(values, kind), name))
        return name

    replacements: dict[str, list[NodeProto]] = {}  # by the output of the node that goes
    for states, products in readers.items():
        matrices = [numpy_helper.to_array(weights[node.input[1]]) for node in products]
        shrink, step, zero = _input_scales(*ranges[states], np.hstack(matrices))
        scale = [
            constant(f"{states}.step", step, np.float32),
            constant(f"{states}.zero", zero, np.uint8),
        ]
        factors = constant(f"{states}.factors", 1 / shrink, np.float32)
        nodes = [
            helper.make_node("Mul", [states, factors], [f"{states}.even"]),
            helper.make_node("QuantizeLinear", [f"{states}.even", *scale], [f"{states}.levels"]),
        ]
        for node, matrix in zip(products, matrices, strict=True):
            name, matrix = node.output[0], matrix * shrink[:, None]
            steps = np.abs(matrix).max(axis=0).clip(1e-12) / _WEIGHT_LEVELS
            bias, output = biases.get(name, ("", name))
            inputs = [
                f"{states}.levels",
                constant(f"{name}.weight", np.rint(matrix / steps), np.int8),
                scale[0],
                constant(f"{name}.steps", steps, np.float32),
                *(scale[1], "", bias),
            ]
            nodes.append(
                helper.make_node("MatMulIntegerToFloat", inputs, [output], domain=EXTENSIONS)
            )
            replacements[output], replacements[name], nodes = [], nodes, []

    kept = [new for node in graph.node for new in replacements.get(node.output[0], [node])]
    graph.ClearField("node")
    graph.node.extend(kept)
    needed = {name for node in kept for name in node.input}
    for index in reversed(range(len(graph.initializer))):
        if graph.initializer[index].name not in needed:
            del graph.initializer[index]
    model.opset_import.append(helper.make_opsetid(EXTENSIONS, 1))


def _input_scales(
    low: np.ndarray, high: np.ndarray, matrix: np.ndarray
) -> tuple[np.ndarray, float, int]:
    """What to divide each channel by, and then the step and the zero of the 256 levels."""
    sizes = np.maximum(-low, high).clip(1e-5), np.abs(matrix).max(axis=1).clip(1e-5)
    shrink = sizes[0] ** _SMOOTHING / sizes[1] ** (1 - _SMOOTHING)
    lowest, highest = min(0.0, (low / shrink).min()), max(1e-5, (high / shrink).max())
    step = (highest - lowest) / 255
    return shrink, step, round(-lowest / step)


def _channel_ranges(
    model: ModelProto, names: list[str], sample: Iterable[Feed]
) -> dict[str, tuple[np.ndarray, np.ndarray]]:
    """The least and the greatest value that each channel of the named states takes."""
    outputs = len(model.graph.output)
    model.graph.output.extend(map(helper.make_empty_tensor_value_info, names))
    probe = open_session(model.SerializeToString())
    del model.graph.output[outputs:]
    ranges: dict[str, tuple[np.ndarray, np.ndarray]] = {}
    for feed in sample:
        for name, states in zip(names, probe.run(names, feed), strict=True):
            seen = np.vstack([states.reshape(-1, states.shape[-1]), *ranges.get(name, ())])
            ranges[name] = seen.min(axis=0), seen.max(axis=0)
    return ranges
