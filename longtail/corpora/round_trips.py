"""Reading back the files that `longtail suggest` and `longtail audit` write for people to edit."""

from collections.abc import Iterator, Sequence

from longtail.corpora.tables.columns import as_text
from longtail.corpora.tables.reader import Row
from longtail.corpora.tweets import Tweet
from longtail.runtime.escaping import unescape_formula

SELECTION, RANDOM, UNCERTAIN = "selection", "random", "uncertain"
SUGGESTED = "suggested"


def as_written(tweets: Sequence[Tweet], rows: Sequence[Row]) -> Iterator[Tweet]:
    """A post that a model picked is no fair test, so it is marked as only for training.

    The apostrophe that kept a spreadsheet from running a post as a formula is taken off again.
    """
    ours = {name: name.casefold() for row in rows for name in row.cells}
    ours = {name: key for name, key in ours.items() if key in (SELECTION, SUGGESTED)}
    for tweet, row in zip(tweets, rows, strict=True):
        if not ours:
            yield tweet
            continue
        cells = {key: as_text(row.cells.get(name)).strip().casefold() for name, key in ours.items()}
        yield tweet._replace(
            text=tweet.text and unescape_formula(tweet.text),
            training_only=cells.get(SELECTION) == UNCERTAIN,
        )


def with_first_marks(files: list[list[Tweet]]) -> list[list[Tweet]]:
    """A post's first row decides whether it is only for training, so no correction moves it."""
    marks: dict[object, bool] = {}

    def marked(tweet: Tweet) -> Tweet:
        first = marks.setdefault(tweet.text or tweet.id, tweet.training_only)
        return tweet._replace(training_only=first)

    return [[marked(tweet) if tweet.label else tweet for tweet in file] for file in files]
