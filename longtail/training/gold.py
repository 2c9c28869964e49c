"""A data set's training and validation rows, as examples for one recipe."""

from dataclasses import replace

import numpy as np
import pyarrow as pa

from longtail.corpora.splits import Splits
from longtail.runtime.console import log
from longtail.runtime.errors import LongtailError
from longtail.training.dressing import dress
from longtail.training.examples import Examples, SourceLabels, class_weights, model_inputs, reader
from longtail.training.settings import TrainingRecipe


def labelled_examples(recipe: TrainingRecipe, splits: Splits, table: pa.Table) -> Examples:
    """The classes are weighted within each source, so each source keeps its share of the loss."""
    names, sources = np.unique(splits.sources(table), return_inverse=True)
    schemes, labels = list(map(splits.scheme, names)), table["label"].to_numpy()
    weights, targets = np.empty(len(labels)), splits.allowed(table).astype(np.float32)
    for number, scheme in enumerate(schemes):
        own = labels[sources == number]
        of_class = class_weights(own, len(scheme.classes), recipe.class_weights)
        weights[sources == number] = of_class[own]
        if recipe.shared_classes == "split":
            sharing = np.sum(scheme.allows, axis=0).clip(1)
            targets[sources == number] *= sharing.max() / sharing
    return Examples(
        model_inputs(table, recipe.model_settings()),
        targets,
        weights,
        table["text"].to_pylist(),
        [splits.classes.index(name) for name in splits.hate_classes],
        SourceLabels(schemes, sources, labels) if splits.schemes else None,
    )


def training_examples(recipe: TrainingRecipe, splits: Splits) -> Examples:
    """With soft labels, each vote has the weight of its own class, as a row of it would."""
    gold = labelled_examples(recipe, splits, splits.training)
    if not recipe.soft_labels:
        return gold
    if "shares" not in splits.training.column_names:
        log.warning(
            "warning: train.soft_labels has no effect, because it needs data.name custom, and "
            "files with votes or scores."
        )
        return gold
    labels, shares = splits.training["label"].to_numpy(), splits.training["shares"].to_pylist()
    weighted = np.array(shares) * class_weights(labels, len(splits.classes), recipe.class_weights)
    weights = weighted.sum(axis=1)
    targets = (weighted / weights[:, None]).astype(np.float32)
    return replace(gold, targets=targets, weights=weights / weights.mean())


def dressed(recipe: TrainingRecipe, gold: Examples) -> Examples:
    """The same rows, with the recipe's share of them dressed as tweets."""
    if not recipe.dressing:
        return gold
    harmful = gold.targets[:, gold.hate].any(axis=1)
    # A combined set's second class is offensive. It is avoided too, if any label rules it out.
    if gold.by_source and not (abusive := gold.targets[:, 1:].any(axis=1)).all():
        harmful = abusive
    harmless = [gold.raw[row] for row in np.flatnonzero(~harmful)]
    if not harmless:
        raise LongtailError(
            "train.dressing draws on harmless training posts, and there are none; set it to 0"
        )
    texts, raw, read = list(gold.texts), list(gold.raw), reader(recipe.model_settings())
    for row, text in dress(raw, harmless, recipe.dressing, recipe.seed).items():
        texts[row], raw[row] = read(text), text
    return replace(gold, texts=texts, raw=raw)
