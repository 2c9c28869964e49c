"""Detect hate speech and offensive language in tweets."""

from collections.abc import Iterable, Mapping
from os import PathLike
from typing import TYPE_CHECKING, Any

from longtail.core.errors import LongtailError

if TYPE_CHECKING:
    from longtail.models.model import Model

__version__ = "0.3.0"
__all__ = ["LongtailError", "evaluate", "explain", "fit", "load"]


def load(
    folder: str | PathLike[str],
    *,
    device: str = "auto",
    precision: str = "fp32",
    hate_classes: Iterable[str] | None = None,
) -> "Model":
    """Open a model, to score raw text with it.

    Args:
        folder: A folder that the pipeline or `model.save` wrote, or a `transformers` sequence
            classifier's. Either may be on the Hugging Face Hub, as `owner/name[@revision]`.
        device: `auto`, `cpu`, `cuda` or `cuda:N`.
        precision: `fp32`, `bf16`, `fp16`, or `auto` for the fastest that the device supports.
        hate_classes: A classifier's hateful labels, gravest first, if their names do not tell.

    Returns:
        A model with `predict`, `predict_proba` and `classes_`.

    Raises:
        LongtailError: The folder is missing or damaged, or the device is not there.

    Example:
        longtail.load("models/student").predict(["what a clown you are"])
    """
    from longtail.models.classifiers import model_folder
    from longtail.models.model import Model

    hateful = [hate_classes] if isinstance(hate_classes, str) else list(hate_classes or [])
    return Model.load(model_folder(folder, hateful), device=device, precision=precision)


def explain(model: "Model", texts: Iterable[str]) -> list[list[tuple[str, float]]]:
    """Find the words that each text's label rests on, by leaving each one out in turn.

    Args:
        model: A model from `load` or `fit`.
        texts: Raw posts, as for `model.predict`.

    Returns:
        For each text, up to five pairs of a word and its weight, the heaviest first. The weight
        is how far the log odds of the label fall without the word.

    Example:
        word, weight = longtail.explain(model, ["what a clown you are"])[0][0]
    """
    from longtail.models.model import explain

    return explain(model, texts)


def fit(
    texts: Iterable[str], labels: Iterable[object], arch: str | None = None, **settings: Any
) -> "Model":
    """Train a model as the pipeline does, then calibrate it and choose its threshold.

    Args:
        texts: Raw posts. A tenth of them is held out for validation.
        labels: A class for each post. Classes become strings, and of 0 and 1, `"1"` is hateful.
            For several labels on a post, give a mapping or data frame with a column for each
            label, gravest first, that holds 0, 1, shares, or None where nobody judged; or give a
            list of names for each post.
        arch: An architecture, such as `linear`. It is `bert` unless `start_from` has another.
        **settings: Keys of params.yaml, dotted or by their last part: those of `train` and of the
            architecture, and `seed`, `hate_classes`, `label_map`, `language`, `cutoff`,
            `validation` and `prevalence`. `language` is a code or a list, as `["en", "de"]`.

    Returns:
        The model. Its files are temporary until `model.save` keeps them.

    Raises:
        LongtailError: A setting is unknown or wrong, or the posts are too few to train on.

    Example:
        longtail.fit(texts, labels, arch="linear", c=2.0).save("my-model")
    """
    from longtail.api import fit

    return fit(texts, labels, arch, settings)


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
    """Score a model on labelled posts, and find thresholds for an aim.

    Args:
        model: A model from `load` or `fit`.
        texts: Raw posts that the model was not trained on.
        labels: The true label of each post, or several labels as for `fit`.
        label_map: A class for each label that needs renaming, or None to leave its posts out.
        prevalence: The share of hateful posts in real traffic, to estimate the precision there.
        for_recall: Choose a threshold that finds this share of the hateful posts.
        for_precision: Choose a threshold at which this share of the flags is right.
        for_flag_rate: Choose a threshold that flags at most this share of the posts.

    Returns:
        What `longtail evaluate --json` prints, such as `macro_f1`, `hate_f1` and `thresholds`.
        With several labels, `labels` has the scores of each, and `threshold` is a mapping.

    Raises:
        LongtailError: The labels do not fit the model's classes, or more than one aim is given.

    Example:
        longtail.evaluate(model, texts, labels, for_recall=0.9)["macro_f1"]
    """
    from longtail.evaluation.labelled_posts import given_for
    from longtail.evaluation.model_scores import evaluate_posts
    from longtail.evaluation.thresholds import only_target

    posts, settings = given_for(model.description, texts, labels, label_map or {})
    aim = only_target(None, for_recall, for_precision, for_flag_rate)
    return evaluate_posts(model, posts, settings, prevalence=prevalence, aim=aim)
