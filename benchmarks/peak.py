"""The arithmetic that an encoder needs, and the most that this processor does in a second."""

import time
from collections.abc import Callable
from typing import Any

import numpy as np
import torch

from longtail.models.runtimes import onnx_export, onnx_scorer

_DTYPES = {"fp32": torch.float32, "bf16": torch.bfloat16, "fp16": torch.float16}


def operations(config: dict[str, Any], lengths: np.ndarray) -> float:
    """Multiplications and additions in BERT's matrix products, less those that no one reads."""
    width, lower = config["hidden_size"], config["num_hidden_layers"] - 1
    layer = 4 * width**2 + 2 * width * config["intermediate_size"]
    full = lengths * (layer + 2 * lengths * width)
    last = lengths * 2 * width * (width + 1) + layer - 2 * width**2
    return float(2 * (lower * full + last).sum())


def peak(device: str, precision: str) -> float:
    """Operations a second in one large product, at its quickest, in the quicker runtime."""
    size = 2048 if device == "cpu" else 8192
    products = []
    if precision != "int8":
        matrix = torch.randn(size, size, device=device, dtype=_DTYPES[precision])
        products.append(lambda: (matrix @ matrix)[0, 0].item())
    if device == "cpu" and precision in ("fp32", "int8") and onnx_export.onnx_installed():
        products.append(_onnx_product(size, precision))
    return 2 * size**3 / min(_seconds(product) for product in products for _ in range(10))


def _seconds(product: Callable[[], object]) -> float:
    start = time.perf_counter()
    product()
    return time.perf_counter() - start


def _onnx_product(size: int, precision: str) -> Callable[[], Any]:
    from onnx import helper, numpy_helper

    values = np.random.default_rng(0).integers(0, 64, (size, size))
    whole = precision == "int8"
    left, right = (values.astype(k) for k in (("u1", "i1") if whole else ("f4", "f4")))
    kind = helper.np_dtype_to_tensor_dtype(left.dtype)
    graph = helper.make_graph(
        [helper.make_node("MatMulInteger" if whole else "MatMul", ["left", "right"], ["product"])],
        "peak",
        [helper.make_tensor_value_info("left", kind, left.shape)],
        [helper.make_empty_tensor_value_info("product")],
        [numpy_helper.from_array(right, "right")],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 20)], ir_version=9)
    session = onnx_scorer.open_session(model.SerializeToString())
    return lambda: session.run(None, {"left": left})
