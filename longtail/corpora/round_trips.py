"""Reading back the files that `longtail suggest` and `longtail audit` write for people to edit."""

import re
from collections.abc import Iterator, Sequence

from longtail.corpora.classes import label_key
from longtail.corpora.tables.columns import as_text
from longtail.corpora.tables.reader import Row
from longtail.corpora.tweets import Tweet
from longtail.runtime.escaping import unescape_formula

SELECTION, RANDOM, UNCERTAIN = "selection", "random", "uncertain"
SUGGESTED, WAS = "suggested", "was"
CHANGED = "?"  # stands for the label that a correction replaces, where its file does not give that
_CORRECTIONS = re.compile(r"(?<![a-z])(corrections?|fixes)(?![a-z])", re.IGNORECASE)


def is_ours(rows: Sequence[Row]) -> bool:
    return any(name.casefold() in (SELECTION, SUGGESTED) for row in rows[:1] for name in row.cells)


def are_corrections(name: str, rows: Sequence[Row]) -> bool:
    """Whether the file is an audit, or has a name such as corrections.csv."""
    is_audit = any(SUGGESTED in map(str.casefold, row.cells) for row in rows[:1])
    return is_audit or bool(_CORRECTIONS.search(name))


def as_written(tweets: Sequence[Tweet], rows: Sequence[Row], corrections: bool) -> Iterator[Tweet]:
    """A post that a model picked is no fair test, so it is marked as only for training.

    The apostrophe that kept a spreadsheet from running a post as a formula is taken off again.
    """
    ours = is_ours(rows)
    for tweet, row in zip(tweets, rows, strict=True):
        if not ours:
            yield tweet._replace(corrects=CHANGED) if corrections else tweet
            continue
        cells = {name.casefold(): label_key(as_text(cell)) for name, cell in row.cells.items()}
        # An audit lists a post with its suggested label only for the sake of a conflict.
        accepted = cells.get(SUGGESTED) == label_key(tweet.label) and not cells.get(
            "conflicts_with"
        )
        yield tweet._replace(
            text=tweet.text and unescape_formula(tweet.text),
            training_only=cells.get(SELECTION) == UNCERTAIN,
            corrects=cells.get(WAS, CHANGED if accepted else "") if corrections else None,
        )
