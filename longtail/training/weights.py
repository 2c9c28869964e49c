"""The folder that training writes: a model folder, less its calibration, thresholds and card."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, Protocol

import pyarrow as pa

from longtail.corpora import seen_hashes
from longtail.corpora.splits import Splits
from longtail.runtime.console import log
from longtail.runtime.locations import project_path
from longtail.runtime.outputs import atomic_folder, write_json
from longtail.shards import read_shards
from longtail.text.normalising.profiles import save_normaliser
from longtail.training.settings import TrainingRecipe

RECORD = "record.json"  # the run's device, rows and learning curve


class Weights(Protocol):
    def save(self, folder: Path) -> None:
        """Write the files that the architecture's `load_scorer` reads."""


def save_weights(
    target: Path,
    recipe: TrainingRecipe,
    splits: Splits,
    pool: Path | None,
    weights: Weights,
    record: dict[str, Any],
) -> None:
    with atomic_folder(target) as folder:
        weights.save(folder)
        save_normaliser(recipe.settings["profile"], folder)
        seen = {
            seen_hashes.GOLD: [splits.training, splits.validation],
            seen_hashes.POOL: read_shards(pool, ["text"]) if pool else None,
        }
        for name, tables in seen.items():
            earlier = project_path(recipe.start.folder) / name if recipe.start else None
            if tables or (earlier and earlier.exists()):
                inherited = seen_hashes.read_hashes(earlier) if earlier else ()
                seen_hashes.save_hashes(folder / name, _texts(tables or []), inherited)
        write_json(folder / RECORD, record)
    log.info("trained %s: validation macro F1 %.4f", recipe.arch, record["validation_macro_f1"])


def _texts(tables: Iterable[pa.Table]) -> Iterator[str]:
    return (text for table in tables for text in table["text"].to_pylist())
