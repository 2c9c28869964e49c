"""Giving the listed rows their classes, and counting the rows that are dropped on the way."""

from collections import Counter
from dataclasses import dataclass
from itertools import chain
from typing import Self

from longtail.corpora.catalogue import BOTH, DATA_SETS
from longtail.corpora.classes import check_classes, class_of_label, hate_classes, label_key
from longtail.corpora.data_settings import DataSettings
from longtail.corpora.label_cells import YES
from longtail.corpora.labelled_rows import grouped, one_row_per_tweet
from longtail.corpora.listed_parts import TRAINING, TRAINING_ONLY, Listed, is_users
from longtail.corpora.repeated_texts import distinct_rows
from longtail.corpora.tweets import Tweet
from longtail.corpora.votes import one_post_each
from longtail.runtime.errors import LongtailError

Parts = dict[str, list[Tweet]]


@dataclass(frozen=True)
class ClassifiedRows:
    """All of a labelled set that can be worked out and checked without hydrating it."""

    settings: DataSettings
    parts: Parts  # their labels are classes
    classes: list[str]
    class_of: dict[str, str]  # by label; empty for one that is left out
    dropped: Counter[str]

    @classmethod
    def of(cls, listed: Listed, settings: DataSettings, *, for_training: bool = True) -> Self:
        data_set = DATA_SETS.get(settings.name)
        rows = [tweet for files in listed.values() for tweet in chain(*files)]
        labels = (label for tweet in rows for label in (tweet.label, *tweet.several))
        class_of = class_of_label(labels, settings.label_map)
        class_of |= _classes_of_several(rows, class_of, settings)
        dropped: Counter[str] = Counter()
        parts = _kept_rows(listed, settings, class_of, dropped)
        if not for_training:  # in training, it is the split that drops and counts them
            dropped["empty_text"] += sum(tweet.text == "" for tweet in chain(*parts.values()))
            parts = {part: [t for t in own if t.text != ""] for part, own in parts.items()}
        main = [settings.name] if data_set and data_set.test_only else [TRAINING, TRAINING_ONLY]
        present = {tweet.label for part in main for tweet in parts.get(part, [])}
        order = [class_of.get(name, name) for name in data_set.classes] if data_set else []
        classes = [name for name in dict.fromkeys([*order, *sorted(present)]) if name in present]
        if for_training:
            check_classes(classes, settings.source)
        if unseen := {tweet.label for tweet in chain(*parts.values())} - present:
            raise LongtailError(
                f"the test set has the class {min(unseen)!r}, which training lacks; map it to one "
                f"of {', '.join(map(repr, classes[:10]))} or leave it out, with data.label_map"
            )
        return cls(settings, parts, classes, class_of, dropped)

    @property
    def has_scores(self) -> bool:
        return any(tweet.score is not None for tweet in chain(*self.parts.values()))

    def hate_classes(self) -> list[str]:
        settings, usual = self.settings, []
        if data_set := DATA_SETS.get(settings.name):
            usual = [self.class_of.get(name, name) for name in data_set.hate_classes]
        elif self.has_scores or settings.joins_any or (settings.cutoff or 0) > 1:
            usual = [self.class_of.get(YES, YES)]
        return hate_classes(self.classes, settings.hate_classes, set(self.classes) & set(usual))

    def posts(self, parts: Parts, hateful: list[str]) -> Parts:
        """The `parts`, in which the user's rows for the same post have become one."""
        return {
            part: one_post_each(tweets, hateful, self.settings.cutoff, self.dropped)
            if is_users(part, self.settings)
            else tweets
            for part, tweets in parts.items()
        }


def _classes_of_several(
    rows: list[Tweet], class_of: dict[str, str], settings: DataSettings
) -> dict[str, str]:
    """A row with several labels needs them to be one class, unless the user has mapped that set."""
    named, found = set(map(label_key, settings.label_map)), {}
    for label, several in {t.label: t.several for t in rows if t.several}.items():
        if label_key(label) not in named:
            if len(classes := {class_of[one] for one in several} - {""}) > 1:
                raise LongtailError(
                    f"{settings.source} gives a post several labels at once, {label[:60]!r}; map "
                    "that name, or each of its labels, to one class with data.label_map, or if "
                    "they are annotators' answers, set data.join_labels to votes"
                )
            found[label] = next(iter(classes), "")
    return found


def _kept_rows(
    listed: Listed, settings: DataSettings, class_of: dict[str, str], dropped: Counter[str]
) -> Parts:
    """Each part's labelled rows, with their classes for labels."""
    data_set = DATA_SETS.get(settings.name)

    def reason_to_drop(tweet: Tweet) -> str | None:
        if not tweet.label:
            return "left_out_by_label_map"
        return "class_both" if data_set and tweet.label == BOTH and not settings.keep_both else None

    parts = {}
    for part, files in listed.items():
        dropped["no_label"] += sum(not tweet.label for file in files for tweet in file)
        dropped["replaced_by_a_later_file"] += sum(t.replaced for file in files for t in file)
        files = [
            [t._replace(label=class_of[t.label]) for t in file if t.label and not t.replaced]
            for file in files
        ]
        if not data_set or is_users(part, settings):
            tweets = _left_out_by_most(list(chain(*files)))
        else:
            tweets = files[0] if part in data_set.tests else one_row_per_tweet(files, dropped)
            if data_set.merges_repeats:
                rows = distinct_rows([t.text for t in tweets], [t.label for t in tweets], dropped)
                tweets = [tweets[row] for row in rows]
        dropped.update(filter(None, map(reason_to_drop, tweets)))
        parts[part] = [tweet for tweet in tweets if not reason_to_drop(tweet)]
    return parts


def _left_out_by_most(rows: list[Tweet]) -> list[Tweet]:
    """If most of a post's rows have a label that is left out, so do the rest."""
    posts = grouped(rows, lambda row: row.text or row.tweet_id)
    out = {
        key for key, own in posts.items() if key and 2 * sum(not t.label for t in own) > len(own)
    }
    return [t._replace(label="") if (t.text or t.tweet_id) in out else t for t in rows]
