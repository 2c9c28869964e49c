"""What a model learns from: gold and pseudo-labelled texts, with targets and weights."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from longtail.core.console import log
from longtail.core.metrics import confusion, macro_f1
from longtail.core.shards import read_manifest, read_shards
from longtail.core.splits import Splits
from longtail.models.heads import log_odds, sigmoid
from longtail.models.registry import ArchitectureSettings
from longtail.models.windows import Reader
from longtail.text.profiles import normaliser
from longtail.training.recipe import ClassWeights, PseudoLabelSettings, TrainingRecipe

GUESS_WEIGHT = 0.3  # where a known answer has 1


@dataclass(frozen=True)
class Examples:
    texts: list[str]  # as the model reads them
    targets: np.ndarray  # (rows, classes), each row summing to one; or each label's share of yes
    weights: np.ndarray  # (rows,), or with several labels (rows, labels), which is 0 at each gap
    raw: list[str] = field(default_factory=list)  # from which long posts are cut into windows
    hate: list[int] = field(default_factory=list)  # the hateful classes, for gold rows
    # (gold rows, labels): how far each row's source leans to yes, in log odds. Training adds it to
    # the logits, so a model gains nothing by guessing which source a post came from.
    offsets: np.ndarray | None = None

    @property
    def multi_label(self) -> bool:
        return self.weights.ndim == 2

    def followed_by(self, others: Sequence[Self]) -> Self:
        parts = [self, *others]
        return replace(
            self,
            texts=[text for part in parts for text in part.texts],
            targets=np.concatenate([part.targets for part in parts]),
            weights=np.concatenate([part.weights for part in parts]),
            raw=[text for part in parts for text in part.raw],
        )

    def take(self, rows: slice) -> "Examples":
        return Examples(self.texts[rows], self.targets[rows], self.weights[rows], self.raw[rows])

    def macro_f1(self, logits: np.ndarray) -> float:
        if self.multi_label:
            answers = zip(self.targets.T > 0.5, logits.T > 0, self.weights.T > 0, strict=True)
            f1s = [macro_f1(confusion(t[known], f[known], 2), [1]) for t, f, known in answers]
            return float(np.mean(f1s))
        true, predicted = self.targets.argmax(axis=1), logits.argmax(axis=1)
        return macro_f1(confusion(true, predicted, self.targets.shape[1]))


def class_weights(labels: np.ndarray, class_count: int, rule: ClassWeights) -> np.ndarray:
    """A weight per class, averaging one over the rows. `balanced` is inverse to frequency."""
    counts = np.bincount(labels, minlength=class_count)
    weights = np.maximum(counts, 1) ** -{"balanced": 1.0, "sqrt": 0.5, "none": 0.0}[rule]
    return weights * len(labels) / (weights @ counts)


def label_targets(
    truth: np.ndarray, shares: np.ndarray, rule: ClassWeights
) -> tuple[np.ndarray, np.ndarray]:
    """Targets and weights (rows, labels). Each label weighs its yes against its no, as classes."""
    targets, weights = np.zeros(truth.shape, np.float32), np.zeros(truth.shape)
    for label, known in enumerate(~np.isnan(truth.T)):
        if known.any():
            no, yes = class_weights(truth[known, label].astype(int), 2, rule)
            share = shares[known, label]
            weights[known, label] = share * yes + (1 - share) * no
            targets[known, label] = share * yes / weights[known, label]
    return targets, weights


def reader(settings: ArchitectureSettings) -> Reader:
    normalise = normaliser(settings.profile)
    return lambda text: settings.model_input(text, normalise(text))


def model_inputs(tweets: pa.Table, settings: ArchitectureSettings) -> list[str]:
    """What the architecture reads of each row of a normalised table."""
    texts = (tweets[column].to_pylist() for column in ("text", settings.profile))
    return list(map(settings.model_input, *texts))


def pseudo_examples(
    folder: Path, classes: Sequence[str], settings: ArchitectureSettings, mix: PseudoLabelSettings
) -> Iterator[Examples]:
    """The rows of each labelled shard that reach the confidence floor.

    They get no class weights. Instead the probabilities are divided by the teacher's thresholds,
    so that they lean as its labels do. Of several labels, each is kept or left out by itself.
    """
    read = reader(settings)
    thresholds = np.array(read_manifest(folder).get("thresholds", [1.0]), np.float32)
    for shard in read_shards(folder):
        targets = np.column_stack([shard[f"p_{name}"] for name in classes]).astype(np.float32)
        if "labels" in shard.column_names:
            targets = sigmoid(log_odds(targets) - log_odds(thresholds))
            weights = (np.maximum(targets, 1 - targets) >= mix.min_confidence).astype(float)
            hard, confident = targets > 0.5, weights.any(axis=1)
        else:
            if np.ptp(thresholds):
                targets /= thresholds
                targets /= targets.sum(axis=1, keepdims=True)
            labels = pc.index_in(shard["label"], pa.array(classes)).to_numpy()
            hard, weights = np.eye(len(classes), dtype=bool)[labels], np.ones(len(labels))
            confident = targets[hard] >= mix.min_confidence
        if mix.labels == "hard":
            targets = hard.astype(np.float32)
        if confident.any():
            raw = shard["text"].filter(confident).to_pylist()
            yield Examples(list(map(read, raw)), targets[confident], weights[confident], raw)


def gold_draws(gold_rows: int, pseudo_rows: int, mix: PseudoLabelSettings | None) -> int:
    """How many gold rows an epoch reads: each at least once, and enough to make their share."""
    share = mix.gold_share if mix else 0.0
    return max(gold_rows, round(pseudo_rows * share / (1 - share)))


def labelled_examples(recipe: TrainingRecipe, splits: Splits, table: pa.Table) -> Examples:
    """The classes are weighted within each source, so each source keeps its share of the loss.

    A source that is not `levelled` gets neither class weights nor an offset.
    """
    texts = model_inputs(table, recipe.model_settings())
    raw, hate = table["text"].to_pylist(), list(map(splits.classes.index, splits.hate_classes))
    if not splits.multi_label:
        labels, count = table["label"].to_numpy(), len(splits.classes)
        weights = class_weights(labels, count, recipe.class_weights)[labels]
        return Examples(texts, np.eye(count, dtype=np.float32)[labels], weights, raw, hate)
    truth, sources = splits.truth(table), [rows for _, _, rows in splits.by_source(table)]
    targets, weights = np.zeros(truth.shape, np.float32), np.zeros(truth.shape)
    levelled = table["levelled"].to_numpy() if splits.is_combined else np.ones(len(table), bool)
    for rows in sources:
        rule = recipe.class_weights if levelled[rows].all() else "none"
        targets[rows], weights[rows] = label_targets(truth[rows], truth[rows], rule)
    offsets = None
    if recipe.source_offsets:
        offsets = source_offsets(targets, weights * levelled[:, None], sources)
    return Examples(texts, targets, weights, raw, hate, offsets)


def source_offsets(
    targets: np.ndarray, weights: np.ndarray, sources: Sequence[np.ndarray]
) -> np.ndarray:
    """Each source's log odds of a yes, less the sources' mean. `sources` are masks of rows.

    A source that only says no to a label gets no offset, which would explain those answers away.
    """
    yes, no = (
        np.array([(weights * t)[rows].sum(axis=0) for rows in sources])
        for t in (targets, 1 - targets)
    )
    both, odds = (yes > 0) & (no > 0), np.log((yes + 1) / (no + 1))
    centred = both * (odds - (both * odds).sum(axis=0) / both.sum(axis=0).clip(1))
    return centred[np.argmax(sources, axis=0)].astype(np.float32)


def training_examples(recipe: TrainingRecipe, splits: Splits) -> Examples:
    """With soft labels, each vote has the weight of its own class, as a row of it would."""
    table = splits.training
    if splits.is_combined and recipe.loop:
        table = table.take(np.repeat(np.arange(len(table)), table["passes"].to_numpy()))
    gold = labelled_examples(recipe, splits, table)
    if splits.is_combined:
        shares = splits.truth(table, "shares")
        guessed = np.isfinite(shares) & (gold.weights == 0)
        gold.targets[guessed], gold.weights[guessed] = shares[guessed], GUESS_WEIGHT
    if not recipe.soft_labels:
        return gold
    if splits.is_combined or "shares" not in table.column_names:
        log.warning(
            "warning: train.soft_labels has no effect, because it needs data.name custom, and "
            "files with votes or scores."
        )
        return gold
    if splits.multi_label:
        truth, shares = (splits.truth(splits.training, column) for column in ("truth", "shares"))
        targets, weights = label_targets(truth, shares, recipe.class_weights)
        return replace(gold, targets=targets, weights=weights)
    labels, shares = splits.training["label"].to_numpy(), splits.training["shares"].to_pylist()
    weighted = np.array(shares) * class_weights(labels, len(splits.classes), recipe.class_weights)
    weights = weighted.sum(axis=1)
    targets = (weighted / weights[:, None]).astype(np.float32)
    return replace(gold, targets=targets, weights=weights / weights.mean())
