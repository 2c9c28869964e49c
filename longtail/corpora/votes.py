"""Making one post of the rows that share a tweet ID or a text, with their labels as votes."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Sequence
from statistics import fmean

from longtail.corpora.tweets import Tweet


def one_post_each(
    tweets: Sequence[Tweet], hateful: Collection[str], cutoff: float | None, dropped: Counter[str]
) -> list[Tweet]:
    """Each post gets the label with the most votes, or that of its mean score.

    A tie between annotators goes to a hateful class, as a score of one half does. In a file that
    does not name annotators, a tie is a contradiction, and the post is dropped.
    """
    keys: list[tuple[Callable[[Tweet], object], str, str]] = [
        (
            lambda tweet: tweet.tweet_id and (tweet.tweet_id, tweet.text),
            "repeated_id",
            "conflicting_labels",
        ),
        (
            lambda tweet: tweet.text,
            "repeated_text",
            "text_with_two_labels",
        ),
    ]
    for key, repeated, contradicted in keys:
        groups: dict[object, list[Tweet]] = defaultdict(list)
        for number, tweet in enumerate(tweets):
            groups[key(tweet) or (number,)].append(tweet)
        tweets = []
        for rows in groups.values():
            post = rows[0] if len(rows) == 1 else _post(rows, hateful, cutoff)
            if post is None:
                dropped[contradicted] += len(rows)
                dropped["ids_with_two_labels"] += repeated == "repeated_id"
                continue
            differ = post.is_vote or len({row.label for row in rows}) > 1
            dropped["counted_as_a_vote" if differ else repeated] += len(rows) - 1
            tweets.append(post)
    return list(tweets)


def _post(rows: Sequence[Tweet], hateful: Collection[str], cutoff: float | None) -> Tweet | None:
    first = next((row for row in rows if row.text), rows[0])
    if cutoff is not None and (scores := [row.score for row in rows if row.score is not None]):
        score = max(min(scores), min(max(scores), fmean(scores)))  # whatever the rounding
        sides = {row.score >= cutoff: row.label for row in rows if row.score is not None}
        label = sides[score >= cutoff]
        return first._replace(label=label, score=score)
    votes = sum((Counter(row.votes or [row.label]) for row in rows), Counter())
    is_vote = any(row.is_vote for row in rows)
    leaders = sorted(label for label in votes if votes[label] == max(votes.values()))
    if len(leaders) > 1 and not is_vote:
        return None
    label = next((label for label in leaders if label in hateful), leaders[0])
    return first._replace(label=label, votes=votes, is_vote=is_vote)


def vote_shares(tweet: Tweet, classes: Sequence[str], high: str) -> list[float]:
    """The post's share of each class. A score is the share of the class `high`."""
    if tweet.score is not None:
        return [tweet.score if name == high else 1 - tweet.score for name in classes]
    votes = tweet.votes or {tweet.label: 1}
    return [votes.get(name, 0) / sum(votes.values()) for name in classes]
