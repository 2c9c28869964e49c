"""The report's section on behavioural tests."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from longtail.reporting.document import Caution, Grid, Heading, Part, Picture, in_words, ranged
from longtail.runtime.outputs import read_json

_PERCENT = "z.1%"
ByRole = dict[str, Any]


def _results(details: dict[str, Any], check: str) -> ByRole:
    return {role: own[check] for role, own in details["models"].items() if check in own}


def behaviour_warnings(metrics: Path) -> Iterator[Part]:
    """What a reader of the verdict must not miss about the teacher."""
    found = read_json(metrics / "behaviour_details.json")["models"].get("teacher", {})
    for name, rates in found.get("dialect", {}).items():
        if "gap" in rates and rates["gap"]["low"] > 0:
            first, second = (
                "{value:.0%} ({count:,} of {of:,})".format(**rates[group])
                for group in ("african_american", "white")
            )
            yield Caution(
                f"on {name}, the teacher flags {first} of harmless tweets that lean "
                f"African-American, and {second} of those that lean White."
            )
    if "hatecheck" in found and (caught := found["hatecheck"]["hateful"]["all"])["high"] < 0.8:
        yield Caution(f"the teacher misses {1 - caught['value']:.0%} of HateCheck's hateful cases.")


def behaviour(metrics: Path) -> Iterator[Part]:
    details = read_json(metrics / "behaviour_details.json")
    yield Heading("Behaviour")
    for what, reason in details["skipped"].items():
        yield f"Skipped {what}: {reason}."
    if found := _results(details, "hatecheck"):
        yield from _hatecheck(found)
    if found := _results(details, "dialect"):
        yield from _dialect(found)
    if found := _results(details, "evasion"):
        yield from _evasion(found)
    if details["transfer"]:
        yield from _transfer(_results(details, "transfer"), details["transfer"])


def _hatecheck(found: ByRole) -> Iterator[Part]:
    yield Heading("HateCheck", 3)
    yield (
        "Accuracy on the cases of Röttger et al. (2021). A model of offensiveness is expected to "
        "flag profanity, and abuse of individuals, that HateCheck calls non-hateful: those rows "
        "show a difference of task as much as a fault. Cases share templates, so the intervals "
        "are too narrow."
    )
    yield Picture("hatecheck", "HateCheck accuracy by functionality")
    for side, first in next(iter(found.values())).items():
        name = side.replace("_", "-").capitalize()
        for kind in ("functionality", "target"):
            cells = {
                role: {"all": own[side]["all"], **own[side][kind]} for role, own in found.items()
            }
            rows = [
                [key, figure["of"], *(_bare(own[key]) for own in cells.values())]
                for key, figure in {"all": first["all"], **first[kind]}.items()
            ]
            yield Grid([f"{name} cases, by {kind}", "Cases", *found], rows)


def _bare(figure: dict[str, float]) -> str:
    return ranged({key: figure[key] for key in ("value", "low", "high")}, _PERCENT)


def _dialect(found: ByRole) -> Iterator[Part]:
    yield Heading("Dialect", 3)
    yield (
        "The share of harmless tweets that is flagged, by the dialect to which the TwitterAAE "
        "model (Blodgett et al. 2016) gives over half of a tweet's words. That describes language, "
        "not authors. Harmless is the data set's own label, which may share the bias."
    )
    rows = [
        [
            name,
            role,
            *(ranged(rates.get(k), _PERCENT) for k in ("african_american", "white", "gap")),
        ]
        for name in next(iter(found.values()))
        for role, rates in ((role, own[name]) for role, own in found.items())
    ]
    yield Grid(["Set", "Model", "Leans African-American", "Leans White", "Gap"], rows)


def _evasion(found: ByRole) -> Iterator[Part]:
    yield Heading("Evasion", 3)
    yield (
        "Recall on hateful test tweets, and the share of it that is left once half of their longer "
        "words are disguised, or friendly sentences are put around them. A disguise that makes "
        "everything look hateful can leave over 100%."
    )
    rows = [
        ["recall when clean", *(ranged(o["clean"]["recall"], _PERCENT) for o in found.values())]
    ]
    for kind in list(next(iter(found.values())))[1:]:
        shares = (ranged(own[kind].get("left"), _PERCENT) for own in found.values())
        rows.append([f"left after {in_words(kind)}", *shares])
    yield Grid(["", *found], rows)


def _transfer(found: ByRole, accounts: dict[str, Any]) -> Iterator[Part]:
    yield Heading("Transfer", 3)
    for name, own in accounts.items():
        yield (
            f"On {name}, a model should flag {', '.join(map(repr, own['should_flag']))} and let "
            f"through {', '.join(map(repr, own['should_pass']))}. Of {own['listed']:,} tweets, "
            f"{own['met_in_training']:,} were met in training and {own['met_in_the_pool']:,} in "
            f"the pool, and are left out; {own['scored']:,} of the rest are scored."
        )
    rows = [
        [name, role, ranged(own[name]["macro_f1"])]
        + [ranged(own[name].get(key), _PERCENT) for key in ("recall", "false_positive_rate")]
        for name in found.get("teacher", [])
        for role, own in found.items()
    ]
    if rows:
        yield Grid(["Set", "Model", "Macro F1", "Recall", "False positives"], rows)
