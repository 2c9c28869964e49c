"""What becomes of a tweet that is listed more than once."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from longtail.corpora.listings import Tweet
from longtail.corpora.tables.ids import sound_id


def _tweet_id(tweet: Tweet) -> int | None:
    """Beside a text, a short or damaged ID may be a row number, which other tweets share."""
    return int(tweet.id) if tweet.text is None else sound_id(tweet.id)


def one_row_per_tweet(files: Sequence[Sequence[Tweet]], counts: Counter[str]) -> list[Tweet]:
    """A later file's row replaces those of earlier files that have its ID or its exact text.

    Within a file, an ID that is listed again is kept once if its labels agree, and dropped if they
    do not. `counts` gains the rows dropped, by reason, and the `ids_with_two_labels`.
    """
    texts = {_tweet_id(t): t.text for file in files for t in file if t.text and _tweet_id(t)}
    later: set[int | str | None] = set()
    kept: list[Tweet] = []
    for file in reversed(files):
        by_id: dict[object, list[Tweet]] = defaultdict(list)
        for number, tweet in enumerate(file):
            if _tweet_id(tweet) in later or tweet.text in later:
                counts["replaced_by_a_later_file"] += 1
            else:
                by_id[_tweet_id(tweet) or f"row {number}"].append(tweet)
        own = []
        for rows in by_id.values():
            first = rows[0]
            if len({row.label for row in rows}) > 1:
                counts.update(conflicting_labels=len(rows), ids_with_two_labels=1)
            else:
                counts["repeated_id"] += len(rows) - 1
                # A row that only relabels an ID need not buy the text that another file holds.
                own.append(
                    first._replace(text=first.text or texts.get(_tweet_id(first), first.text))
                )
        kept = own + kept
        later |= {key for tweet in file for key in (_tweet_id(tweet), tweet.text) if key}
    return kept
