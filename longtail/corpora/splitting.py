"""Drawing a stratified, seeded split that keeps twins together."""

from collections import Counter, defaultdict
from typing import Any, Self

import numpy as np
import pyarrow as pa
from pydantic import Field, model_validator

from longtail.corpora.splits import Splits
from longtail.corpora.twins import seeded_rank, twin_key
from longtail.runtime.errors import LongtailError
from longtail.runtime.params import Seed, Settings


class SplitSettings(Settings):
    seed: Seed
    validation: float = Field(gt=0, lt=1)
    test: float = Field(gt=0, lt=1)

    @model_validator(mode="after")
    def _leaves_training(self) -> Self:
        if self.validation + self.test >= 1:
            raise ValueError("validation and test must add up to less than 1")
        return self


def draw_split(whole: Splits, settings: SplitSettings) -> tuple[Splits, dict[str, Any]]:
    """Split `whole.training`. A test set is drawn only where there is no official one."""
    official = {twin_key(text) for t in whole.tests.values() for text in t["text"].to_pylist()}
    dropped = Counter(empty_text=0, twin_of_test=0)
    groups = defaultdict(list)
    for row, text in enumerate(whole.training["text"].to_pylist()):
        if not text.strip():
            dropped["empty_text"] += 1
        elif (key := twin_key(text)) in official:
            dropped["twin_of_test"] += 1
        else:
            groups[key].append(row)

    shares = {"validation": settings.validation} | ({} if whole.tests else {"test": settings.test})
    shuffled = [
        groups[key] for key in sorted(groups, key=lambda key: seeded_rank(key, settings.seed))
    ]
    labels = whole.training["label"].to_numpy()
    sides = _deal(shuffled, labels, len(whole.classes), shares)
    tables = {side: whole.training.take(pa.array(rows, pa.int64())) for side, rows in sides.items()}

    def class_counts(table: pa.Table) -> dict[str, int]:
        counts = np.bincount(table["label"].to_numpy(), minlength=len(whole.classes))
        return dict(zip(whole.classes, counts.tolist(), strict=True))

    counts = {side: class_counts(table) for side, table in tables.items()}
    for name in whole.classes:
        if empty := [side for side in sides if not counts[side][name]]:
            raise LongtailError(
                f"class {name!r} of {whole.name} is too small to split: its "
                f"{sum(side[name] for side in counts.values())} tweets leave none for {empty[0]}; "
                "add tweets, leave the class out, or change split.validation and split.test"
            )
    tests = whole.tests or {whole.name: tables["test"]}
    splits = Splits(
        whole.name,
        whole.classes,
        whole.hate_classes,
        tables["training"],
        tables["validation"],
        tests,
    )
    return splits, {
        "training": counts["training"],
        "validation": counts["validation"],
        "test": {name: class_counts(table) for name, table in tests.items()},
        "dropped": dict(dropped),
        "rows_with_a_twin": sum(len(rows) for rows in shuffled if len(rows) > 1),
    }


def _deal(
    groups: list[list[int]], labels: np.ndarray, class_count: int, shares: dict[str, float]
) -> dict[str, list[int]]:
    """Give each group to the first held-out side with room for it in every class."""
    totals = np.bincount(labels[[row for rows in groups for row in rows]], minlength=class_count)
    room = {side: np.round(share * totals) for side, share in shares.items()}
    sides: dict[str, list[int]] = {side: [] for side in ["training", *shares]}
    for rows in groups:
        counts = np.bincount(labels[rows], minlength=class_count)
        side = next((side for side in room if (counts <= room[side]).all()), "training")
        if side in room:
            room[side] -= counts
        sides[side] += rows
    return {side: sorted(rows) for side, rows in sides.items()}
