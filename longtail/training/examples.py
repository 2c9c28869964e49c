"""What a model learns from: gold rows and, for a student, pseudo-labelled ones."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from longtail.analysis.metrics import confusion, macro_f1
from longtail.architectures import ArchitectureSettings
from longtail.corpora.label_schemes import LabelScheme
from longtail.shards import read_manifest, read_shards
from longtail.text.normalising.profiles import normaliser
from longtail.training.settings import ClassWeights, PseudoLabelSettings

Reader = Callable[[str], str]  # from a raw text to what the model reads of it


@dataclass(frozen=True)
class SourceLabels:
    """The rows of a combined set, each with its label in its own source's classes."""

    schemes: list[LabelScheme]
    sources: np.ndarray  # indices in `schemes`
    labels: np.ndarray

    def macro_f1(self, probabilities: np.ndarray) -> float:
        """The mean over the sources, so that a large one counts for no more than a small one."""
        scores = []
        for number, scheme in enumerate(self.schemes):
            own = probabilities[self.sources == number]
            predicted = scheme.labels(own.argmax(axis=1), own)
            true = self.labels[self.sources == number]
            scores.append(macro_f1(confusion(true, predicted, len(scheme.classes))))
        return float(np.mean(scores))


@dataclass(frozen=True)
class Examples:
    texts: list[str]  # as the model reads them
    # (rows, classes). A row sums to one, unless its label allows several classes. Then it says, in
    # proportion, how likely a post of each class is to get that label, and the least of those is 1.
    targets: np.ndarray
    weights: np.ndarray
    raw: list[str] = field(default_factory=list)  # from which long posts are cut into windows
    hate: list[int] = field(default_factory=list)  # the hateful classes, for gold rows
    by_source: SourceLabels | None = None

    def macro_f1(self, probabilities: np.ndarray) -> float:
        if self.by_source:
            return self.by_source.macro_f1(probabilities)
        true, predicted = self.targets.argmax(axis=1), probabilities.argmax(axis=1)
        return macro_f1(confusion(true, predicted, self.targets.shape[1]))


def class_weights(labels: np.ndarray, class_count: int, rule: ClassWeights) -> np.ndarray:
    """A weight per class, averaging one over the rows. `balanced` is inverse to frequency."""
    counts = np.bincount(labels, minlength=class_count)
    weights = np.maximum(counts, 1) ** -{"balanced": 1.0, "sqrt": 0.5, "none": 0.0}[rule]
    return weights * len(labels) / (weights @ counts)


def gold_examples(
    texts: list[str], labels: np.ndarray, class_count: int, rule: ClassWeights
) -> Examples:
    weights = class_weights(labels, class_count, rule)[labels]
    return Examples(texts, np.eye(class_count, dtype=np.float32)[labels], weights)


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
    so that they lean as its labels do.
    """
    read = reader(settings)
    thresholds = np.array(read_manifest(folder).get("thresholds", [1.0]), np.float32)
    for shard in read_shards(folder):
        targets = np.column_stack([shard[f"p_{name}"] for name in classes]).astype(np.float32)
        if np.ptp(thresholds):
            targets /= thresholds
            targets /= targets.sum(axis=1, keepdims=True)
        labels = pc.index_in(shard["label"], pa.array(classes)).to_numpy()
        confident = targets[np.arange(len(labels)), labels] >= mix.min_confidence
        if mix.labels == "hard":
            targets = np.eye(len(classes), dtype=np.float32)[labels]
        if confident.any():
            raw = shard["text"].filter(confident).to_pylist()
            yield Examples(list(map(read, raw)), targets[confident], np.ones(len(raw)), raw)


def gold_draws(gold_rows: int, pseudo_rows: int, mix: PseudoLabelSettings | None) -> int:
    """How many gold rows an epoch reads: each at least once, and enough to make their share."""
    share = mix.gold_share if mix else 0.0
    return max(gold_rows, round(pseudo_rows * share / (1 - share)))
