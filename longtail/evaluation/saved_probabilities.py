"""Keeping the probabilities that packaging computes for a card, so that later stages reuse them."""

from collections.abc import Iterable
from pathlib import Path
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from longtail.core.files import atomic_folder, fingerprint
from longtail.models.folder import Description, scoring_fingerprint
from longtail.models.model import Model
from longtail.models.registry import Scorer
from longtail.text.profiles import Normaliser


class CachingModel(Model):
    """A model that scores each text only once."""

    def __init__(
        self,
        description: Description,
        normalise: Normaliser,
        scorer: Scorer,
        folder: Path | None = None,
    ) -> None:
        super().__init__(description, normalise, scorer, folder)
        self._known: dict[str, np.ndarray] = {}

    def predict_proba(self, texts: Iterable[str]) -> np.ndarray:
        texts = self.checked(texts)
        if new := [text for text in dict.fromkeys(texts) if text not in self._known]:
            self._known.update(zip(new, super().predict_proba(new), strict=True))
        return np.array([self._known[text] for text in texts]).reshape(-1, len(self.classes_))

    def save_probabilities(self, target: Path, folder: Path) -> None:
        """Write all that this model, which is stored in `folder`, has scored so far."""
        found = self.predict_proba(list(self._known))
        columns = {f"p_{name}": found[:, index] for index, name in enumerate(self.classes_)}
        table = pa.table({"text": pa.array(list(self._known), pa.string()), **columns})
        with atomic_folder(target) as partial:
            pq.write_table(table, partial / self._file_name(folder))

    @classmethod
    def resume(cls, folder: Path, saved: Path, *, device: str, precision: str) -> Self:
        """Load a model, with the probabilities in `saved` if they are its own."""
        model = cls.load(folder, device=device, precision=precision)
        if (path := saved / model._file_name(folder)).exists():
            table = pq.ParquetFile(path).read()
            found = np.column_stack([table[f"p_{name}"] for name in model.classes_])
            model._known.update(zip(table["text"].to_pylist(), found, strict=True))
        return model

    def _file_name(self, folder: Path) -> str:
        return f"{fingerprint(scoring_fingerprint(folder), self.device, self.precision)}.parquet"
