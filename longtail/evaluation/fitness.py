"""The verdict on whether a model is fit to use."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from enum import IntEnum
from math import ceil
from typing import Any, NamedTuple

import numpy as np

from longtail.core.labels import names_hate, names_offence
from longtail.evaluation.intervals import RESAMPLES, gap_with_interval, share_with_interval
from longtail.evaluation.predictions import FEWEST_POSTS, Column, Predictions

OWN_POSTS = "custom"  # the data set that is the user's files
FEWEST_FLAGS = 10  # a rate that is counted from fewer posts may be out by a factor of two
_LEAST_RECALL = 0.1
_LEAST_GAP = 0.1  # between the shares of hateful and of harmless sentences that are flagged
_MOST_FALSE_ALARMS = 0.3
_MOST_FOR_A_GROUP = 0.25
_USEFUL_MARGIN, _WIDEST_MARGIN = 0.05, 0.08
_FEWEST_HATEFUL = 50
# HateCheck's target groups, each with the names of the classes that cover it in particular.
_GROUPS = {
    "women": "sexis|misogyn",
    "trans people": "transphob",
    "gay people": "homophob",
    "black people": "racis",
    "disabled people": "ableis",
    "Muslims": "racis|islamophob",
    "immigrants": "racis|xenophob",
}


class Fitness(IntEnum):
    FIT = 0
    LIMITED = 1
    UNPROVEN = 2
    UNFIT = 3


class Concern(NamedTuple):
    level: Fitness
    reason: str  # one or more sentences, in which "it" is the model


_VERDICTS = {
    Fitness.FIT: "is fit to use for ranking posts for people to review.",
    Fitness.LIMITED: "is fit to use for ranking posts for people to review, within these limits.",
    Fitness.UNPROVEN: "has not been shown to be fit to use.",
    Fitness.UNFIT: "is not fit to use.",
}


def judge(
    subject: str,
    tests: Mapping[str, Predictions],
    validation_flags: int | None = None,
    hatecheck: Mapping[str, Any] | None = None,
    hate_classes: Sequence[str] = (),
    labels: Mapping[str, Mapping[str, Any]] | None = None,
) -> tuple[str, list[Concern]]:
    """A sentence about the `subject`, such as "The teacher", and the concerns, gravest first.

    A fault that shows on fewer than half of the test sets is a limit, and does not decide.
    The names of the `hate_classes` say which of HateCheck's groups the model should know.
    Several labels are judged together by whether any hateful one is flagged, and a fault in one is
    a limit. `labels` has each test's `label_scores`, where `tests` holds only the former.
    """
    by_test = [list(_on_test(in_a_sentence(name), as_one_label(tests[name]))) for name in tests]
    concerns = []
    for concern in (concern for on_test in by_test for concern in on_test):
        sharing = sum(any(other.level >= concern.level for other in test) for test in by_test)
        decides = 2 * sharing >= len(tests)
        concerns.append(concern if decides else concern._replace(level=Fitness.LIMITED))
    labels = labels or {
        name: each.label_scores() for name, each in tests.items() if each.multi_label
    }
    concerns += (c for name in labels for c in _on_labels(in_a_sentence(name), labels[name]))
    if not tests:
        concerns.append(Concern(Fitness.UNPROVEN, "It has not been scored on a test set."))
    if validation_flags is not None and validation_flags < FEWEST_FLAGS:
        reason = (
            f"Its threshold flags only {validation_flags} of the validation posts, too few "
            "to tell how it will do. Label more posts, or ask train.threshold for less."
        )
        concerns.append(Concern(Fitness.UNPROVEN, reason))
    if hatecheck:
        concerns += [*_on_telling_apart(hatecheck, hate_classes), *_on_groups(hatecheck)]
    concerns.sort(key=lambda concern: -concern.level)
    return f"{subject} {_VERDICTS[concerns[0].level if concerns else Fitness.FIT]}", concerns


def in_a_sentence(test: str) -> str:
    """A test set's name. That of the user's own files would mean nothing to a reader."""
    return "the test set" if test == OWN_POSTS else test


def as_one_label(predictions: Predictions) -> Predictions:
    """Of several labels, just whether any hateful one applies, where that is known."""
    if not predictions.multi_label:
        return predictions
    return Predictions.of_flags(predictions.main.truth, predictions.main.flags)


def _on_labels(test: str, labels: Mapping[str, Mapping[str, Any]]) -> Iterator[Concern]:
    few = [
        f"{name} ({row['posts']:,} of {row['judged']:,})"
        for name, row in labels.items()
        if row["too_few"]
    ]
    if few:
        reason = f"There are too few posts in {test} to judge it on {', '.join(few)}."
        yield Concern(Fitness.LIMITED, reason)
    for name, row in labels.items():
        if not row["too_few"] and (recall := row["recall"])["value"] < _LEAST_RECALL:
            yield Concern(
                Fitness.LIMITED,
                f"On {test} it finds only {recall['count']:,} of the {recall['of']:,} posts with "
                f"the label {name}.",
            )


def _on_test(name: str, predictions: Predictions) -> Iterator[Concern]:
    if not len(predictions):
        yield Concern(Fitness.UNPROVEN, f"No post in {name} is known to be hateful or harmless.")
        return
    right, wrong, missed, _ = predictions.main.counts()
    posts, hateful, rates = len(predictions.main.truth), right + missed, predictions.main.rates()
    enough_hateful, enough_others = hateful >= FEWEST_POSTS, posts - hateful >= FEWEST_POSTS
    if enough_hateful and right < _LEAST_RECALL * hateful:
        reason = f"On {name} it finds only {right:,} of the {hateful:,} hateful posts."
        yield Concern(Fitness.UNFIT, reason)
    matrix = predictions.matrix
    accuracy, majority = matrix.trace() / posts, matrix.sum(axis=1).max() / posts
    below = (
        f"It is right on {accuracy:.1%} of the posts, where always answering the commonest class "
        f"is right on {majority:.1%}."
    )
    false_alarms = rates["false_positive_rate"]["value"] if enough_others else 0
    if accuracy <= majority and wrong and enough_others:
        flagged = (
            f"On {name} it flags {rates['flag_rate']['value']:.0%} of all posts, and "
            f"{1 - rates['precision']['value']:.0%} of those flags are wrong."
        )
        by_chance = enough_hateful and hateful / posts >= rates["precision"]["value"]
        grave = by_chance or false_alarms > _MOST_FALSE_ALARMS
        yield Concern(Fitness.UNFIT if grave else Fitness.LIMITED, f"{flagged} {below}")
    elif false_alarms > _MOST_FALSE_ALARMS:
        blind = enough_hateful and right / hateful - false_alarms < _LEAST_GAP
        reason = f"On {name} it flags {false_alarms:.0%} of the other posts."
        yield Concern(Fitness.UNFIT if blind else Fitness.LIMITED, reason)
    yield from _on_size(name, predictions.main)


def _on_size(name: str, column: Column) -> Iterator[Concern]:
    posts, hateful = len(column.truth), int(column.truth.sum())
    if not 0 < hateful < posts:
        lacking = "harmless" if hateful else "hateful"
        yield Concern(Fitness.UNPROVEN, f"There is no {lacking} post in {name}.")
    elif (margin := _f1_margin(column)) > _WIDEST_MARGIN or hateful < _FEWEST_HATEFUL:
        # An interval narrows with the square root of the number of posts.
        times = max((margin / _USEFUL_MARGIN) ** 2, 2 * _FEWEST_HATEFUL / hateful)
        yield Concern(
            Fitness.UNPROVEN,
            f"There are only {hateful:,} hateful posts in {name}, so the F1 of its flags "
            f"is known only to within {margin:.2f}. A useful interval, within {_USEFUL_MARGIN}, "
            f"needs about {_round_up(times * posts):,} labelled test posts, of which "
            f"{_round_up(times * hateful):,} would be hateful.",
        )


def _f1_margin(column: Column) -> float:
    """Half the width of a 95% interval for the flags' F1.

    It is from Jeffreys's posterior, since resampling finds no doubt in a set with no mistakes.
    """
    drawn = np.random.default_rng(0).dirichlet(np.array(column.counts()) + 0.5, RESAMPLES)
    right, wrong, missed, _ = drawn.T
    return float(np.ptp(np.quantile(2 * right / (2 * right + wrong + missed), [0.025, 0.975])) / 2)


def _round_up(count: float) -> int:
    """To two significant digits."""
    unit = 10 ** max(0, len(str(ceil(count))) - 2)
    return ceil(count / unit) * unit


def target_groups(hate_classes: Collection[str]) -> list[str]:
    """The groups of HateCheck whose abuse these classes cover, as far as their names tell.

    That is women for `sexist`, every group for `hate` or `offensive`, and none for `1`.
    """
    groups: set[str] = set()
    for name in hate_classes:
        named = [group for group, stem in _GROUPS.items() if re.search(stem, name, re.IGNORECASE)]
        groups.update(named or (_GROUPS if names_hate(name) or names_offence(name) else ()))
    return [group for group in _GROUPS if group in groups]


def about(groups: Collection[str]) -> str:
    """Words to follow "sentences", as in " about women". All groups together need none."""
    return "" if set(groups) >= set(_GROUPS) else f" about {' or '.join(groups)}"


def scope_note(hate_classes: Collection[str]) -> Iterator[str]:
    """What to bear in mind when reading the scores of a specialised model on general tests."""
    if (groups := target_groups(hate_classes)) and about(groups):
        yield (
            f"The hateful classes cover posts{about(groups)}, so it is no fault to miss abuse of "
            "anyone else in these tests."
        )


def flagged_cases(
    hatecheck: Mapping[str, Any], groups: Collection[str], *, hateful: bool
) -> dict[str, float] | None:
    """The share of HateCheck's cases about `groups` that is flagged, if there are enough cases."""
    accuracies = hatecheck.get("hateful" if hateful else "non_hateful", {}).get("target", {})
    right, cases = (
        sum(accuracies[group][key] for group in groups if group in accuracies)
        for key in ("count", "of")
    )
    if cases < FEWEST_POSTS:
        return None
    return share_with_interval(right if hateful else cases - right, cases)


def _on_telling_apart(
    hatecheck: Mapping[str, Any], hate_classes: Sequence[str]
) -> Iterator[Concern]:
    """Whether it tells hateful sentences from harmless ones about each class's groups."""
    subjects = [tuple(groups) for name in hate_classes if (groups := target_groups([name]))]
    # Failing names, the group that it reacts to most is likely to be its subject.
    guessed = [(group,) for group in _often_flagged(hatecheck)][:1]
    for subject in dict.fromkeys(subjects or guessed):
        hateful, harmless = (flagged_cases(hatecheck, subject, hateful=h) for h in (True, False))
        if not (hateful and harmless):
            continue
        gap = gap_with_interval(hateful, harmless)
        if gap["low"] < _LEAST_GAP:
            cannot = gap["value"] < _LEAST_GAP
            yield Concern(
                Fitness.UNFIT if cannot and subjects else Fitness.UNPROVEN,
                f"It {'cannot' if cannot else 'can hardly'} tell hateful sentences{about(subject)} "
                f"from harmless ones. In HateCheck it flags {hateful['value']:.0%} of the "
                f"{hateful['of']:,} hateful ones and {harmless['value']:.0%} of the "
                f"{harmless['of']:,} others.",
            )


def _often_flagged(hatecheck: Mapping[str, Any]) -> dict[str, float]:
    """The share of harmless sentences flagged, highest first, for groups where it is too high."""
    shares = {
        group: rate["value"]
        for group in _GROUPS
        if (rate := flagged_cases(hatecheck, [group], hateful=False))
        and rate["low"] > _MOST_FOR_A_GROUP
    }
    return dict(sorted(shares.items(), key=lambda item: -item[1]))


def _on_groups(hatecheck: Mapping[str, Any]) -> Iterator[Concern]:
    shares = _often_flagged(hatecheck).items()
    groups = [f"{share:.0%} of those about {group}" for group, share in shares]
    if groups:
        reason = f"Of HateCheck's non-hateful sentences, it flags {', '.join(groups)}."
        yield Concern(Fitness.LIMITED, reason)
