"""A saved model that scores, labels and explains raw text."""

import string
from collections.abc import Callable, Iterable, Mapping
from itertools import chain
from os import PathLike
from pathlib import Path
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from safetensors import SafetensorError

from longtail.core import hardware
from longtail.core.errors import LongtailError, first_line
from longtail.core.shards import chunks, column_values
from longtail.models.folder import (
    Description,
    copy_model,
    damaged_description_error,
    read_description,
    verify_checksums,
)
from longtail.models.registry import Scorer
from longtail.models.windows import WINDOW, windows
from longtail.text.profiles import Normaliser, load_normaliser

# Tweets tokenised and sorted at once: enough for batches of equal length, few enough for memory.
CHUNK = 8192
CHUNK_CHARACTERS = CHUNK * WINDOW  # and fewer of them, if they are long
_LONG_AT_ONCE = 64  # posts, of up to some 500 windows each
_MOST_WORDS = 5  # in an explanation
_EDGES = string.punctuation.translate(str.maketrans("", "", "@#$")) + "“”‘’…"
_EXPLAINED_AT_ONCE = 64  # texts, each of which is scored once for each of its words

Reasons = list[tuple[str, float]]


class Model:
    """A trained model, from `longtail.load` or `longtail.fit`. It does its own normalising.

    Attributes:
        classes_: The class names, in the order of the columns of `predict_proba`.
        scorer: What runs the weights. A network's `scorer.net.encode(normalised)` gives token IDs.
    """

    def __init__(
        self,
        description: Description,
        normalise: Normaliser,
        scorer: Scorer,
        folder: Path | None = None,
    ) -> None:
        self.folder = folder
        self.description = description
        self.classes_ = np.array(description.classes, dtype=object)
        self.device = scorer.device
        self.precision = scorer.precision
        self._normalise = normalise
        self.scorer = scorer
        self._model_input = description.model_settings().model_input

    @classmethod
    def load(cls, folder: str | PathLike[str], *, device: str, precision: str) -> Self:
        folder = Path(folder)
        hardware.check_names(device, precision)
        description = read_description(folder)
        verify_checksums(folder, description.checksums)
        try:
            scorer = description.load_scorer(folder, device, precision)
            profile = description.model_settings().profile
            model = cls(description, load_normaliser(profile, folder), scorer, folder.absolute())
            outputs = scorer.logits(model.inputs([""])[0]).shape[1]
        except (OSError, EOFError, ValueError, KeyError, SafetensorError) as error:
            raise LongtailError(
                f"{folder} is damaged ({first_line(error)}); copy the model again"
            ) from None
        if outputs != len(description.classes):
            cause = f"it has {len(description.classes)} classes, but the weights have {outputs}"
            raise damaged_description_error(folder, cause)
        return model

    def predict(self, texts: Iterable[str]) -> np.ndarray:
        """Label posts, by the model's thresholds.

        Args:
            texts: Raw posts. A data frame or a dict gives its column `text`, or its only one.

        Returns:
            A name from `classes_` for each post. A multi-label model gives the gravest label
            that is flagged, or `neither`.

        Raises:
            TypeError: `texts` is a single string, or holds something that is no string.

        Example:
            model.predict(["first post", "second post"])  # array(['NOT', 'NOT'])
        """
        names = np.array(self.description.label_names, dtype=object)
        return names[self.decide(self.predict_proba(texts))]

    def flags(self, texts: Iterable[str]) -> np.ndarray:
        """Say which labels each post is given, by the model's thresholds.

        Args:
            texts: Raw posts, as for `predict`.

        Returns:
            Booleans (posts, classes). With exclusive classes, one in each row is true.

        Example:
            model.classes_[model.flags(["a post"])[0]]
        """
        return self.description.flags(self.predict_proba(texts))

    def predict_proba(self, texts: Iterable[str]) -> np.ndarray:
        """Give each class's probability. A long post gets those of its most hateful window.

        In a multi-label model they need not add up to one, and each label takes its own window.

        Args:
            texts: Raw posts, as for `predict`.

        Returns:
            An array (posts, classes), with its columns in the order of `classes_`.

        Example:
            dict(zip(model.classes_, model.predict_proba(["a post"])[0]))
        """
        texts = self.checked(texts)
        result, too_long = self._score(texts, skip_long=True)
        rows = np.flatnonzero(too_long)
        for start in range(0, len(rows), _LONG_AT_ONCE):
            part = rows[start : start + _LONG_AT_ONCE]
            pieces, counts = self.windows(texts[row] for row in part)
            result[part] = self.description.of_windows(self._score(pieces)[0], counts)
        return self.description.probabilities(result)

    def normalise(self, text: str) -> str:
        """Apply the model's normalising profile, for a tokenizer or an exported graph to read.

        Args:
            text: One raw post.

        Returns:
            One line of text, in the form that the model was trained on.

        Example:
            model.normalise("@sam see https://t.co/x")  # '@USER see URL', with the profile light
        """
        return self._normalise(text)

    def with_threshold(self, threshold: float | Mapping[str, float]) -> "Model":
        """Move the threshold for hate, and leave this model as it is.

        Args:
            threshold: A post is flagged when its probability of hate is above this; from 0 to 1.
                In a multi-label model it is for every hateful label, unless it is a mapping
                such as `{"threat": 0.3}`.

        Returns:
            A model that shares this one's weights.

        Example:
            model.with_threshold(0.8).save("cautious")
        """
        description = self.description.with_thresholds(threshold)
        return Model(description, self._normalise, self.scorer, self.folder)

    def save(self, folder: str | PathLike[str]) -> None:
        """Write a model folder, which `longtail.load` opens.

        Args:
            folder: Where to write it.

        Raises:
            LongtailError: The folder exists and is not empty.

        Example:
            model.save("my-model")
        """
        if self.folder is None:
            raise LongtailError(
                "this model has no files to save; use longtail.load or longtail.fit"
            )
        copy_model(self.folder, self.description, Path(folder))

    @staticmethod
    def checked(texts: Iterable[str]) -> list[str]:
        texts = column_values(texts, "text")
        for number, text in enumerate(texts):
            if not isinstance(text, str):
                raise TypeError(f"text {number} is {text!r}, not a string; use '' for no text")
        return texts

    def inputs(self, texts: Iterable[str]) -> tuple[list[str], list[int]]:
        """What the model reads of the texts, each once, and every text's index among those."""
        distinct: dict[str, int] = {}
        reads = (self._model_input(text, self._normalise(text)) for text in self.checked(texts))
        rows = [distinct.setdefault(read, len(distinct)) for read in reads]
        return list(distinct), rows

    def _score(self, texts: list[str], skip_long: bool = False) -> tuple[np.ndarray, np.ndarray]:
        """Logits, and which texts are too long for them to count."""
        pending, rows = self.inputs(texts)
        result = np.zeros((len(pending), len(self.classes_)))
        truncated = np.zeros(len(pending), bool)
        for part in chunks(map(len, pending), CHUNK, CHUNK_CHARACTERS):
            encoded = self.scorer.encode(pending[part])
            truncated[part] = self.scorer.truncated(encoded)
            if not (skip_long and truncated[part].any()):
                result[part] = self.scorer.score(encoded)
            elif (short := part.start + np.flatnonzero(~truncated[part])).size:
                result[short] = self.scorer.logits([pending[row] for row in short])
        return result[rows], truncated[rows] | self.scorer.over_length(texts)

    def too_long(self, texts: list[str]) -> np.ndarray:
        """Whether each text is scored in windows."""
        pending, rows = self.inputs(texts)
        truncated = self.scorer.truncated(self.scorer.encode(pending))
        return truncated[rows] | self.scorer.over_length(texts)

    def worst_window(self, text: str, label: int) -> str:
        """The window of a long post that decides the label with this index."""
        pieces, counts = self.windows([text])
        logits, head = self._score(pieces)[0], self.description
        if label == len(head.classes):  # for no label at all, it is the nearest miss
            return pieces[head.support(head.probabilities(logits), label).argmin()]
        return pieces[head.deciding_windows(logits, counts)[0, label]]

    def windows(self, texts: Iterable[str]) -> tuple[list[str], list[int]]:
        """The windows of all the texts, end to end, and how many each text has."""
        pieces = [windows(text, self.too_long) for text in texts]
        return list(chain.from_iterable(pieces)), list(map(len, pieces))

    def decide(self, probabilities: np.ndarray) -> np.ndarray:
        """Each row's index in the head's `label_names`, by the model's thresholds."""
        return self.description.decide(probabilities)


def predict_table(
    model: Model,
    tweets: pa.Table,
    on_scored: Callable[[int], object],
    **others: Callable[[list[str]], list[str]],
) -> pa.Table:
    """Each of `others` makes one more column from the texts."""
    probabilities = np.empty((len(tweets), len(model.classes_)))
    for start in range(0, len(tweets), CHUNK):
        texts = tweets["text"].slice(start, CHUNK).to_pylist()
        probabilities[start : start + CHUNK] = model.predict_proba(texts)
        on_scored(len(texts))
    columns = {n: pa.array(f(tweets["text"].to_pylist()), pa.string()) for n, f in others.items()}
    return prediction_rows(model.description, tweets, probabilities, **columns)


def prediction_rows(
    model: Description, tweets: pa.Table, probabilities: np.ndarray, **others: pa.Array
) -> pa.Table:
    """`id`, `label`, a multi-label model's `labels`, `p_<class>` and `others`.

    `tweets` has `id` and `text`. The fields of any struct column `kept` follow as columns.
    """
    columns = {
        "id": tweets["id"],
        "label": pa.array(model.label_names, pa.string()).take(model.decide(probabilities)),
        **({"labels": _all_labels(model, probabilities)} if model.multi_label else {}),
        **{f"p_{name}": probabilities[:, index] for index, name in enumerate(model.classes)},
        **others,
    }
    if "kept" in tweets.column_names:
        kept = tweets["kept"].combine_chunks()
        for field, values in zip(kept.type, kept.flatten(), strict=True):
            name = field.name
            while name.casefold() in map(str.casefold, columns):
                name = f"input_{name}"
            columns[name] = values
    return pa.table(columns)


def _all_labels(head: Description, probabilities: np.ndarray) -> pa.Array:
    """Each post's flagged labels, gravest first, with commas between."""
    rows, places = head.flags(probabilities)[:, head.by_gravity].nonzero()
    names = pa.array(head.classes, pa.string()).take(head.by_gravity).take(places)
    starts = np.searchsorted(rows, np.arange(len(probabilities) + 1))
    return pc.binary_join(pa.ListArray.from_arrays(starts, names), ",")


def explain(model: Model, texts: Iterable[str]) -> list[Reasons]:
    texts = model.checked(texts)
    parts = chunks(map(len, texts), _EXPLAINED_AT_ONCE, CHUNK_CHARACTERS)
    return [reasons for part in parts for reasons in _explain(model, texts[part])]


def explanation_text(reasons: Reasons) -> str:
    return ", ".join(f"{word} ({weight:.2f})" for word, weight in reasons)


def _bare(word: str) -> str:
    return word.strip(_EDGES) or word


def _explain(model: Model, texts: list[str]) -> list[Reasons]:
    labels = model.decide(model.predict_proba(texts))
    trials = []
    for text, label, is_long in zip(texts, labels, model.too_long(texts), strict=True):
        # A post of links alone can be huge and yet fit the model.
        passage = model.worst_window(text, label) if is_long or len(text) > 4 * WINDOW else text
        words = passage.split()
        keys = [_bare(word).casefold() for word in words]
        # Every copy goes at once, or a repeated insult would seem not to matter.
        without = {
            _bare(words[keys.index(key)]): " ".join(
                word for word, other in zip(words, keys, strict=True) if other != key
            )
            for key in dict.fromkeys(keys)
        }
        trials.append((list(without), [passage, *without.values()]))
    scored = model.predict_proba([text for _, variants in trials for text in variants])
    parts = np.split(scored, np.cumsum([len(variants) for _, variants in trials])[:-1])
    reasons = []
    for (names, _), part, label in zip(trials, parts, labels, strict=True):
        odds = model.description.support(part, label)
        weights = zip(names, (odds[0] - odds[1:]).round(2).tolist(), strict=True)
        ranked = sorted(weights, key=lambda item: -item[1])[:_MOST_WORDS]
        reasons.append([item for item in ranked if item[1] > 0])
    return reasons
