"""A labelled row, as it passes from a file to a split."""

from collections.abc import Mapping
from typing import NamedTuple

from longtail.corpora.tables.ids import intact_tweet_id


class Tweet(NamedTuple):
    id: str  # empty if the row has none
    text: str | None  # None until hydrated
    label: str  # empty if the row has none
    author: str = ""
    date: str = ""
    split: str = "training"  # or validation or test, if its file says so
    subclass: str = ""
    several: tuple[str, ...] = ()  # if the row has several labels at once, which `label` joins
    is_vote: bool = False  # whether its file says that it is one annotator's answer
    score: float | None = None  # from 0 to 1, if `label` was made from it
    votes: Mapping[str, int] | None = None  # by class, once several rows have become this post
    training_only: bool = False  # as when a model chose it for labelling
    row: int = 0  # its number among all the rows that were read together, from 1
    file: str = ""
    annotator: str = ""  # if its file names who gave the label
    answered: str = ""  # when they gave it, as written
    corrects: str | None = None  # in a file of corrections, the label that the post had, if known
    replaced: bool = False  # whether a correction or a later answer has taken its place

    @property
    def tweet_id(self) -> int | None:
        """None if the row has text and a short or damaged ID, which different tweets may share."""
        return int(self.id) if self.text is None else intact_tweet_id(self.id)
