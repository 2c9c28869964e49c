"""Detect hate speech and offensive language in tweets."""

from collections.abc import Iterable, Mapping
from importlib import import_module
from os import PathLike
from typing import TYPE_CHECKING, Any

from longtail.core.errors import LongtailError

if TYPE_CHECKING:
    from longtail.models.model import Model

__version__ = "0.2.0"
__all__ = ["LongtailError", "evaluate", "explain", "fit", "load"]


def load(folder: str | PathLike[str], *, device: str = "auto", precision: str = "fp32") -> "Model":
    """Open a model folder, giving `predict(texts)`, `predict_proba(texts)` and `classes_`.

    `device` is auto, cpu, cuda or cuda:N. `precision` is fp32, bf16, fp16, or auto for the
    fastest that the device supports.
    """
    from longtail.models.model import Model

    return Model.load(folder, device=device, precision=precision)


def explain(model: "Model", texts: Iterable[str]) -> list[list[tuple[str, float]]]:
    """For each text, up to five words and how far its label's log odds fall without each."""
    from longtail.models.model import explain

    return explain(model, texts)


# These two import by name, since every stage imports this file and would depend on all their code.


def fit(
    texts: Iterable[str], labels: Iterable[object], arch: str | None = None, **settings: Any
) -> "Model":
    """Train, calibrate and threshold a model as the pipeline does. `model.save(folder)` keeps it.

    `settings` are keys of params.yaml, such as `epochs=3`, `seed=1` or `hate_classes=["abuse"]`.
    """
    return import_module("longtail.api").fit(texts, labels, arch, settings)


def evaluate(
    model: "Model",
    texts: Iterable[str],
    labels: Iterable[object],
    *,
    label_map: Mapping[Any, str | None] | None = None,
    prevalence: float | None = None,
    for_recall: float | None = None,
    for_precision: float | None = None,
    for_flag_rate: float | None = None,
) -> dict[str, Any]:
    """What `longtail evaluate --json` prints, such as `macro_f1`, `hate_f1` and `thresholds`."""
    aims = for_recall, for_precision, for_flag_rate
    scores = import_module("longtail.evaluation.predictions")
    return scores.evaluate_given(model, texts, labels, label_map or {}, prevalence, aims)
