"""The report's sections on the behavioural tests."""

from collections.abc import Iterator, Sequence
from typing import Any

from longtail.evaluation.behaviour.perturbations import UNDRESSED
from longtail.evaluation.fitness import (
    FEWEST_POSTS,
    about,
    flagged_cases,
    scope_note,
    target_groups,
)
from longtail.reports.document import Caution, Grid, Heading, Part, Picture, ranged
from longtail.reports.wording import as_label, in_words, role_name

_LEAST_RECALL_LEFT = 0.9  # under a dressing; a teacher that surely keeps less gets a warning
_DRESSINGS = {"olid_style": "@USER @USER … #MAGA URL", "sign_off": "Sign-off"}
_PERCENT = "z.1%"
_LEAST_CAUGHT = 0.8  # of HateCheck's hateful cases; a teacher that surely finds less gets a warning
_DIALECT_COLUMNS = {
    "african_american": "Leans African-American",
    "white": "Leans White",
    "gap": "Gap",
}
ByRole = dict[str, Any]


def _results(details: dict[str, Any], check: str) -> ByRole:
    """By the name that the reader is told."""
    models = details["models"]
    return {role_name(role, models): row[check] for role, row in models.items() if check in row}


def _offence_or_hate(details: dict[str, Any], check: str) -> ByRole:
    """Only a combined model has these."""
    models = {role: row.get("offence_or_hate", {}) for role, row in details["models"].items()}
    return _results({"models": models}, check)


def behaviour_warnings(details: dict[str, Any], hate_classes: Sequence[str]) -> Iterator[Part]:
    """What a reader of the verdict must not miss about the teacher."""
    teacher, who = details["models"].get("teacher", {}), role_name("teacher", details["models"])
    for name, rates in teacher.get("dialect", {}).items():
        if "gap" not in rates:
            continue
        shares = rates["african_american"], rates["white"]
        if rates["gap"]["low"] > 0 and all(share["of"] >= FEWEST_POSTS for share in shares):
            first, second = ("{value:.0%} ({count:,} of {of:,})".format(**each) for each in shares)
            tweets = "non-hateful" if "offence_or_hate" in teacher else "harmless"
            yield Caution(
                f"On {name}, the {who} flags {first} of {tweets} tweets that lean "
                f"African-American, and {second} of those that lean White."
            )
    groups = target_groups(hate_classes)
    caught = flagged_cases(teacher.get("hatecheck", {}), groups, hateful=True)
    if caught and caught["high"] < _LEAST_CAUGHT:
        yield Caution(
            f"The {who} misses {1 - caught['value']:.0%} of HateCheck's hateful "
            f"cases{about(groups)}."
        )
    yield from _dressing_warnings(teacher.get("dressing", {}), who)


def behaviour(details: dict[str, Any], hate_classes: Sequence[str]) -> Iterator[Part]:
    yield Heading("Behaviour")
    for what, reason in details["skipped"].items():
        check, *target = what.split(" ", 1)  # as in "transfer to olid"
        name = "everyday tweets" if check == "everyday" else in_words(check)
        yield f"The test of {' '.join([name, *target])} was skipped: {reason}."
    yield from scope_note(hate_classes)
    if details.get("offence_or_hate"):
        yield (
            "A post counts as flagged here if it gets the label hate. Where offence is named too, "
            "any label counts."
        )
    if models := _results(details, "hatecheck"):
        yield from _hatecheck(models)
    if models := _offence_or_hate(details, "inoffensive"):
        yield (
            "Some non-hateful cases neither swear nor abuse anyone: they mention a group, deny or "
            "answer hate, or use a homonym of a slur. This share of them is given any label."
        )
        yield Grid(["Model", "Given a label"], [[m, ranged(models[m], _PERCENT)] for m in models])
    if models := _results(details, "dialect"):
        yield from _dialect(models, _offence_or_hate(details, "dialect"))
    if models := _results(details, "evasion"):
        yield from _evasion(models)
    if models := _results(details, "dressing"):
        yield from _dressing(models, details.get("dressed") == "hatecheck")
    if models := _results(details, "everyday"):
        yield from _everyday(models, _offence_or_hate(details, "everyday"), details["everyday"])
    if details["transfer"]:
        yield from _transfer(_results(details, "transfer"), details["transfer"])


def _hatecheck(models: ByRole) -> Iterator[Part]:
    yield Heading("HateCheck", 3)
    yield (
        "HateCheck (Röttger et al. 2021) is a set of written cases, each of which tests one "
        "functionality. The tables show the share of cases that each model gets right. HateCheck "
        "calls profanity and abuse of individuals non-hateful, but a model of offensiveness is "
        "expected to flag them, so a low score in those rows may not be a fault. Many cases share "
        "a template, which makes the intervals too narrow."
    )
    yield Picture("hatecheck", "HateCheck accuracy by functionality")
    for label in next(iter(models.values())):
        results = [row[label] for row in models.values()]
        for kind in ("functionality", "target"):
            columns = [{"all": row["all"], **row[kind]} for row in results]
            rows = [
                [as_label(key), figure["of"]]
                + [ranged(row[key], _PERCENT, counts=False) for row in columns]
                for key, figure in columns[0].items()
            ]
            yield Grid([f"{as_label(label)} cases, by {kind}", "Cases", *models], rows)


def _dialect(models: ByRole, offence_or_hate: ByRole) -> Iterator[Part]:
    yield Heading("Dialect", 3)
    yield (
        "The table shows the share of harmless tweets that each model flags. A tweet leans to a "
        "dialect when the TwitterAAE model (Blodgett et al. 2016) assigns over half of its words "
        "to that dialect. This describes the language, and not the author. A tweet counts as "
        "harmless when its data set says so, and those labels may share the bias."
    )
    if offence_or_hate:
        yield (
            "For a model that tells hate from offence, harmless means not hateful, so Davidson's "
            "offensive tweets are among them. This is the share that it labels as hate."
        )
    yield _dialect_table(models)
    if offence_or_hate:
        yield "This is the share that it labels as offence or hate, which is right for some."
        yield _dialect_table(offence_or_hate)


def _dialect_table(models: ByRole) -> Grid:
    rows = [
        [name, role, *(ranged(sets[name].get(key), _PERCENT) for key in _DIALECT_COLUMNS)]
        for name in next(iter(models.values()))
        for role, sets in models.items()
    ]
    return Grid(["Data set", "Model", *_DIALECT_COLUMNS.values()], rows)


def _evasion(models: ByRole) -> Iterator[Part]:
    yield Heading("Evasion", 3)
    yield (
        "The first row is the recall on hateful test tweets as they were written. Each other row "
        "is the share of that recall which is left after a disguise. A disguise changes half of a "
        "tweet's longer words, or puts friendly sentences around it. One that makes every tweet "
        "look hateful can leave more than 100%."
    )
    clean = (ranged(model["clean"]["recall"], _PERCENT) for model in models.values())
    rows = [["Recall without a disguise", *clean]]
    for kind in list(next(iter(models.values())))[1:]:
        shares = (ranged(row[kind].get("left"), _PERCENT) for row in models.values())
        rows.append([f"Left after {in_words(kind)}", *shares])
    yield Grid(["Measure", *models], rows)


def _dressing_label(kind: str) -> str:
    return _DRESSINGS.get(kind, as_label(kind))


def _dressing(models: dict[str, Any], from_hatecheck: bool) -> Iterator[Part]:
    posts = "HateCheck's cases" if from_hatecheck else "test posts"
    yield Heading("Dressing", 3)
    yield (
        f"A sample of {posts} is dressed in the trimmings of a tweet, which should change no "
        "label. Recall left is the recall on the hateful posts, as a share of the recall on the "
        "same posts undressed. False alarms are the share of the non-hateful posts that are "
        "flagged. A dressing that makes every post look hateful raises both."
    )
    figures = ("recall", "left", "false_positive_rate")
    rows = [
        [role, _dressing_label(kind), *(ranged(row.get(key), _PERCENT) for key in figures)]
        for role, kinds in models.items()
        for kind, row in kinds.items()
    ]
    yield Grid(["Model", "Dressing", "Recall", "Recall left", "False alarms"], rows)


def _dressing_warnings(kinds: dict[str, Any], who: str) -> Iterator[Part]:
    left = {kind: row["left"] for kind, row in kinds.items() if "left" in row}
    weak = [kind for kind in left if left[kind]["high"] < _LEAST_RECALL_LEFT]
    if weak and kinds[UNDRESSED]["recall"]["count"] >= FEWEST_POSTS:
        worst = min(weak, key=lambda kind: left[kind]["value"])
        yield Caution(
            f"The {who} keeps only {left[worst]['value']:.0%} of its recall when hateful posts "
            f'are dressed as tweets with "{_dressing_label(worst)}".'
        )


def _everyday(models: ByRole, offence_or_hate: ByRole, counts: dict[str, Any]) -> Iterator[Part]:
    yield Heading("Everyday tweets", 3)
    yield (
        "The table shows the share of ordinary tweets that each model flags. They are the test set "
        "of TweetEval's emoji task (Barbieri et al. 2020), which nobody has labelled for hate, so "
        f"a few flags may be right. {_scored_counts(counts)}"
    )
    columns = {"Flagged": models}
    if offence_or_hate:
        columns = {"Hate": models, "Offence or hate": offence_or_hate}
    rows = [[role, *(ranged(row[role], _PERCENT) for row in columns.values())] for role in models]
    yield Grid(["Model", *columns], rows)


def _transfer(models: ByRole, accounts: dict[str, Any]) -> Iterator[Part]:
    yield Heading("Transfer", 3)
    for name, facts in accounts.items():
        flag = (
            "A label of offence or hate counts as a flag. " if facts.get("offence_counts") else ""
        )
        yield (
            f"On {name}, a model should flag {', '.join(map(repr, facts['should_flag']))} and let "
            f"through {', '.join(map(repr, facts['should_pass']))}. {flag}{_scored_counts(facts)}"
        )
    rows = [
        [name, role, ranged(row[name]["macro_f1"])]
        + [ranged(row[name].get(key), _PERCENT) for key in ("recall", "false_positive_rate")]
        for name in next(iter(models.values()), [])
        for role, row in models.items()
    ]
    if rows:
        yield Grid(["Data set", "Model", "Macro F1", "Recall", "False-positive rate"], rows)


def _scored_counts(counts: dict[str, Any]) -> str:
    places = {"met_in_training": "labelled tweets", "met_in_the_pool": "tweets in the pool"}
    seen = [
        f"{counts[key]:,} as near-duplicates of {place}"
        for key, place in places.items()
        if counts.get(key)
    ]
    scored = f"Of its {counts['listed']:,} tweets, {counts['scored']:,} are scored."
    if not seen:
        return scored
    return f"{scored} Those that a model may have seen are left out: {', and '.join(seen)}."
