"""Turning a file's rows into tweets, and keeping one row for each tweet ID."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from longtail.corpora.own_splits import split_named
from longtail.corpora.tables.files import File
from longtail.corpora.tables.ids import IdChecker, intact_tweet_id
from longtail.corpora.tables.reader import Row
from longtail.corpora.tweets import Tweet
from longtail.runtime.console import log


def as_tweets(file: File, rows: Iterable[Row]) -> list[Tweet]:
    checker, tweets = IdChecker(str(file)), []
    for row in rows:
        values = row.values
        tweet_id, text = values.get("id", ""), values.get("text")
        if tweet_id and (text is None or (not text and intact_tweet_id(tweet_id))):
            tweet_id, text = str(checker.parse(tweet_id, row.place)), None
        elif text is None:
            text = ""
        label = values.get("label", "")
        author, date, subclass = (values.get(role, "") for role in ("author", "date", "subclass"))
        split = split_named(values.get("split", "") if label else "", f"{file}: {row.place}")
        tweets.append(Tweet(tweet_id, text, label, author, date, split, subclass))
    checker.finish()
    return tweets


def latest_rows(files: Sequence[Sequence[Tweet]], counts: Counter[str]) -> list[Tweet]:
    """A later file's rows replace those of earlier files that have their ID or their exact text."""
    texts: dict[int | None, str | None] = {
        t.tweet_id: t.text for file in files for t in file if t.text and t.tweet_id
    }
    later: set[int | str | None] = set()
    kept: list[list[Tweet]] = []
    doubtful = False
    for file in reversed(files):
        own = [tweet for tweet in file if tweet.tweet_id not in later and tweet.text not in later]
        counts["replaced_by_a_later_file"] += len(file) - len(own)
        replaced = len(file) - len(own)
        doubtful = doubtful or replaced > (0 if any(t.is_vote for t in file) else len(file) / 2)
        # A row that only relabels an ID takes its text from another file, not from the API.
        kept.append([t if t.text else t._replace(text=texts.get(t.tweet_id, t.text)) for t in own])
        later |= {key for tweet in file for key in (tweet.tweet_id, tweet.text) if key}
    if doubtful:
        log.warning(
            "warning: later files replace the labels of posts in earlier ones. If they are other "
            "annotators' votes, set data.file_per_annotator, or pass --file-per-annotator."
        )
    return [tweet for own in reversed(kept) for tweet in own]


def one_row_per_tweet(files: Sequence[Sequence[Tweet]], counts: Counter[str]) -> list[Tweet]:
    """Of the `latest_rows`, an ID that is listed again is kept once if its labels agree.

    `counts` gains the rows dropped, by reason, and the `ids_with_two_labels`.
    """
    by_id: dict[object, list[Tweet]] = defaultdict(list)
    for number, tweet in enumerate(latest_rows(files, counts)):
        by_id[tweet.tweet_id or f"row {number}"].append(tweet)
    kept = []
    for rows in by_id.values():
        if len({row.label for row in rows}) > 1:
            counts.update(conflicting_labels=len(rows), ids_with_two_labels=1)
        else:
            counts["repeated_id"] += len(rows) - 1
            kept.append(rows[0])
    return kept
