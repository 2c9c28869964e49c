"""Keeping one row for a text that is listed several times."""

from collections import Counter, defaultdict
from collections.abc import Sequence


def distinct_rows(
    texts: Sequence[str | None], labels: Sequence[object], dropped: Counter[str]
) -> list[int]:
    """The first row of each text. If its labels differ, none has the better claim, and all go."""
    rows_of: dict[str | int, list[int]] = defaultdict(list)
    for row, text in enumerate(texts):
        rows_of[text or row].append(row)  # rows that lack their text are not repeats of each other
    kept = []
    for rows in rows_of.values():
        if len({labels[row] for row in rows}) > 1:
            dropped["text_with_two_labels"] += len(rows)
        else:
            dropped["repeated_text"] += len(rows) - 1
            kept.append(rows[0])
    return kept
