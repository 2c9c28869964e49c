"""Detect hate speech and offensive language in tweets."""

from collections.abc import Iterable
from os import PathLike
from typing import TYPE_CHECKING

from longtail.compatibility.importing import forward_moved_names
from longtail.runtime.errors import LongtailError

if TYPE_CHECKING:
    from longtail.scoring.model import Model

__version__ = "0.2.0"
__all__ = ["LongtailError", "explain", "load"]

forward_moved_names()


def load(folder: str | PathLike[str], *, device: str = "auto", precision: str = "fp32") -> "Model":
    """Open a model folder, giving `predict(texts)`, `predict_proba(texts)` and `classes_`.

    `device` is auto, cpu, cuda or cuda:N. `precision` is fp32, bf16, fp16, or auto for the
    fastest that the device supports.
    """
    from longtail.scoring.model import Model

    return Model.load(folder, device=device, precision=precision)


def explain(model: "Model", texts: Iterable[str]) -> list[list[tuple[str, float]]]:
    """For each text, up to five words and how far its label's log odds fall without each."""
    from longtail.scoring import explaining

    return explaining.explain(model, texts)
