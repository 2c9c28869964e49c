"""A model's scores for each row of a set, small enough for Git, with no text and no ID."""

from base64 import b64decode, b64encode
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from longtail.analysis.bootstrap import RESAMPLES, Estimate
from longtail.runtime.fingerprints import fingerprint


@dataclass(frozen=True)
class RowScores:
    digest: str  # of all the texts and labels, so that only scores of the same rows are paired
    hateful: np.ndarray
    flagged: np.ndarray
    log_odds: Mapping[str, np.ndarray]  # by the name of the output

    @classmethod
    def of(
        cls,
        texts: Sequence[str],
        hateful: np.ndarray,
        flagged: np.ndarray,
        log_odds: Mapping[str, np.ndarray],
    ) -> Self:
        return cls(fingerprint(texts, hateful.tolist()), hateful, flagged, log_odds)

    def packed(self) -> dict[str, Any]:
        """Log odds keep their order in 16 bits, where probabilities near one would not."""
        return {
            "digest": self.digest,
            "count": len(self.hateful),
            "hateful": _text(np.packbits(self.hateful)),
            "flagged": _text(np.packbits(self.flagged)),
            "log_odds": {name: _text(own.astype("<f2")) for name, own in self.log_odds.items()},
        }

    @classmethod
    def unpack(cls, packed: Mapping[str, Any]) -> Self:
        hateful, flagged = (
            np.unpackbits(np.frombuffer(b64decode(packed[key]), np.uint8), count=packed["count"])
            for key in ("hateful", "flagged")
        )
        log_odds = {
            name: np.frombuffer(b64decode(text), "<f2").astype(float)
            for name, text in packed["log_odds"].items()
        }
        return cls(packed["digest"], hateful.astype(bool), flagged.astype(bool), log_odds)

    def auc(self, output: str) -> Estimate | None:
        """The AUC on resamples that the digest fixes, so estimates of the same rows are paired."""
        scores = self.log_odds[output]
        positive, negative = scores[self.hateful], scores[~self.hateful]
        if not len(positive) or not len(negative):
            return None
        random = np.random.default_rng(int(self.digest, 16))
        positives, negatives = (_draws(random, len(own)) for own in (positive, negative))
        order = np.argsort(negative)
        below = np.pad(negatives[:, order].cumsum(axis=1), ((0, 0), (1, 0)))
        # A tie counts as half, so the negatives below a row and those not above it are averaged.
        beaten = below[:, negative[order].searchsorted(positive, "left")]
        beaten += below[:, negative[order].searchsorted(positive, "right")]
        areas = (positives * beaten).sum(axis=1) / (2 * len(positive) * len(negative))
        return Estimate(float(areas[0]), areas[1:])


def _draws(random: np.random.Generator, rows: int) -> np.ndarray:
    """How often each row is drawn: once each, and then in every resample."""
    drawn = random.integers(rows, size=(RESAMPLES, rows)) + rows * np.arange(RESAMPLES)[:, None]
    counts = np.bincount(drawn.ravel(), minlength=drawn.size).reshape(drawn.shape)
    return np.vstack([np.ones(rows, np.int64), counts])


def _text(array: np.ndarray) -> str:
    return b64encode(array.tobytes()).decode()
