"""BERT and RoBERTa classifiers as an ONNX graph, built from their weights with no torch.

It computes what `fast_bert.PackedEncoder` does. Building it takes milliseconds, so it is never
stored, and cannot differ from the weights in the folder. Importing the package `onnx` would double
the time that a command takes to start, so the few messages are written directly, by the field
numbers in onnx.proto.
"""

import struct
from collections.abc import Mapping
from typing import Any

import numpy as np

EXTENSIONS = "com.microsoft"  # ONNX Runtime's own operators
_FLOAT, _INT32, _INT64, _BOOL = 1, 6, 7, 9  # ONNX's numbers for these types
_PREFIXES = {"bert": "bert", "roberta": "roberta", "xlm-roberta": "roberta"}
_HEADS = {
    "bert": ("bert.pooler.dense", "classifier"),
    "roberta": ("classifier.dense", "classifier.out_proj"),
}


def applies_to(config: Mapping[str, Any], max_tokens: int) -> bool:
    """`config` is the content of a checkpoint's config.json."""
    return (
        config.get("model_type") in _PREFIXES
        and config.get("hidden_act") == "gelu"
        and config.get("position_embedding_type", "absolute") == "absolute"
        and max_tokens <= config.get("max_position_embeddings", 0)
        and not config.get("is_decoder")
    )


class BertGraph:
    """From `tokens` and `mask`, both (batch, time), to logits.

    Attributes:
        model: The serialised graph, which only names its weights.
        weights: The arrays that it names.

    Raises:
        KeyError: A weight is missing.
    """

    def __init__(self, config: Mapping[str, Any], weights: Mapping[str, np.ndarray]) -> None:
        self._config, self._prefix = config, _PREFIXES[config["model_type"]]
        self._stored = weights
        self._nodes: list[bytes] = []
        self._tensors: list[bytes] = []
        self.weights: dict[str, np.ndarray] = {}
        self.model = self._model(self._logits())

    def _logits(self) -> str:
        op, flat = self._op, self._constant([-1])
        self._mask = op("Cast", "mask", to=_INT32)
        ones = op("Cast", "mask", to=_INT64)
        real = op("Reshape", op("NonZero", op("Reshape", "mask", flat)), flat)
        # Each place's row among the packed states. Padding gets a neighbour's, which is masked.
        counts = op("CumSum", op("Reshape", ones, flat), self._constant(0))
        rows = op("Reshape", op("Sub", counts, self._constant(1)), op("Shape", "mask"))
        firsts = op("Gather", rows, self._constant(0), axis=1)

        states = self._embed(ones, real)  # (real tokens, width)
        *lower, last = range(self._config["num_hidden_layers"])
        for number in lower:
            layer = f"{self._prefix}.encoder.layer.{number}"
            queries = op("Gather", self._linear(f"{layer}.attention.self.query", states), rows)
            attended = op("Gather", self._attend(layer, queries, states, rows), real)
            states = self._rest_of_layer(layer, attended, states)
        # The head reads only the first token, so the last layer computes no other.
        layer, first = f"{self._prefix}.encoder.layer.{last}", op("Gather", states, firsts)
        queries = self._linear(f"{layer}.attention.self.query", first)
        queries = op("Unsqueeze", queries, self._constant([1]))
        first = self._rest_of_layer(layer, self._attend(layer, queries, states, rows), first)
        hidden, output = _HEADS[self._prefix]
        return self._linear(output, op("Tanh", self._linear(hidden, first)))

    def _embed(self, ones: str, real: str) -> str:
        op, name = self._op, f"{self._prefix}.embeddings"
        if self._prefix == "bert":
            positions = op("Sub", op("CumSum", ones, self._constant(1)), self._constant(1))
        else:  # RoBERTa counts on from its padding token's number, and skips that token in a text
            padding = self._config["pad_token_id"]
            counted = op("Not", op("Equal", "tokens", self._constant(padding)))
            counted = op("Cast", counted, to=_INT64)
            counts = op("Mul", op("CumSum", counted, self._constant(1)), counted)
            positions = op("Add", counts, self._constant(padding))
        words, kinds, places = (
            op("Gather", self._weight(f"{name}.{table}_embeddings.weight"), indices)
            for table, indices in {
                "word": op("Gather", op("Reshape", "tokens", self._constant([-1])), real),
                "token_type": self._constant(0),
                "position": op("Gather", op("Reshape", positions, self._constant([-1])), real),
            }.items()
        )
        return self._add_and_normalise(name, op("Add", words, kinds), places)

    def _attend(self, layer: str, queries: str, states: str, rows: str) -> str:
        """(batch * time, width), from queries (batch, time, width) and the packed states."""
        keys, values = (
            self._op("Gather", self._linear(f"{layer}.attention.self.{part}", states), rows)
            for part in ("key", "value")
        )
        attended = self._op(
            "MultiHeadAttention",
            *(queries, keys, values, "", self._mask),
            domain=EXTENSIONS,
            num_heads=self._config["num_attention_heads"],
            mask_filter_value=float(np.finfo(np.float32).min),
        )
        return self._op("Flatten", attended, axis=2)

    def _rest_of_layer(self, layer: str, attended: str, states: str) -> str:
        block = f"{layer}.attention.output"
        states = self._add_and_normalise(block, self._linear(f"{block}.dense", attended), states)
        wide = self._op("Gelu", self._linear(f"{layer}.intermediate.dense", states))
        block = f"{layer}.output"
        return self._add_and_normalise(block, self._linear(f"{block}.dense", wide), states)

    def _add_and_normalise(self, block: str, states: str, residual: str) -> str:
        scale, shift = (self._weight(f"{block}.LayerNorm.{part}") for part in ("weight", "bias"))
        added, epsilon = self._op("Add", states, residual), self._config["layer_norm_eps"]
        return self._op("LayerNormalization", added, scale, shift, epsilon=float(epsilon))

    def _linear(self, name: str, states: str) -> str:
        weight, bias = self._weight(f"{name}.weight"), self._weight(f"{name}.bias")
        return self._op("Gemm", states, weight, bias, transB=1)

    def _op(self, kind: str, *inputs: str, domain: str = "", **attributes: float) -> str:
        output = f"value{len(self._nodes)}"
        described = [
            _message(
                {1: name, 2: value, 20: 1}
                if isinstance(value, float)
                else {1: name, 3: value, 20: 2}
            )
            for name, value in attributes.items()
        ]
        self._nodes.append(_message({1: list(inputs), 2: output, 4: kind, 5: described, 7: domain}))
        return output

    def _constant(self, value: int | list[int]) -> str:
        name, array = f"constant{len(self._tensors)}", np.array(value, "<i8")
        self._tensors.append(
            _message({1: list(array.shape), 2: _INT64, 8: name, 9: array.tobytes()})
        )
        return name

    def _weight(self, name: str) -> str:
        self.weights[name] = array = self._stored[name].astype(np.float32, copy=False)
        elsewhere = {13: _message({1: "location", 2: "weights"}), 14: 1}
        self._tensors.append(_message({1: list(array.shape), 2: _FLOAT, 8: name} | elsewhere))
        return name

    def _model(self, logits: str) -> bytes:
        inputs = [_matrix("tokens", _INT64, "time"), _matrix("mask", _BOOL, "time")]
        output = _matrix(logits, _FLOAT, "classes")
        graph = _message({1: self._nodes, 2: "bert", 5: self._tensors, 11: inputs, 12: output})
        operator_sets = [_message({1: "", 2: 20}), _message({1: EXTENSIONS, 2: 1})]
        return _message({1: 9, 7: graph, 8: operator_sets})


def _matrix(name: str, kind: int, columns: str) -> bytes:
    """The description of an input or output of the shape (batch, `columns`)."""
    shape = _message({1: [_message({2: "batch"}), _message({2: columns})]})
    return _message({1: name, 2: _message({1: _message({1: kind, 2: shape})})})


def _message(fields: Mapping[int, Any]) -> bytes:
    """A protocol buffer, from its fields by number. A list is a repeated field."""
    parts = []
    for number, values in fields.items():
        for value in values if isinstance(values, list) else [values]:
            if isinstance(value, int):
                parts += [_varint(number << 3), _varint(value)]
            elif isinstance(value, float):
                parts += [_varint(number << 3 | 5), struct.pack("<f", value)]
            else:
                content = value.encode() if isinstance(value, str) else value
                parts += [_varint(number << 3 | 2), _varint(len(content)), content]
    return b"".join(parts)


def _varint(value: int) -> bytes:
    """Seven bits to a byte, lowest first. The eighth says that more follow."""
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + _varint(value >> 7)
