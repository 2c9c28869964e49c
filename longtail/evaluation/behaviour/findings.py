"""What the behavioural tests find in a model."""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np

from longtail.core.metrics import rounded
from longtail.evaluation.behaviour import perturbations
from longtail.evaluation.behaviour.probes import Answers, Probe, Suite, each, flagged_share, rate
from longtail.evaluation.intervals import (
    RESAMPLES,
    Estimate,
    bootstrap,
    gap_with_interval,
    with_interval,
)

CHECKS = ("hatecheck", "dialect")


def _accuracy(answers: Answers) -> dict[str, float]:
    return rate([flagged == probe.hateful for probe, flagged in answers])


def hatecheck(answers: Answers) -> dict[str, Any]:
    def breakdown(own: Answers) -> dict[str, Any]:
        return {
            "all": _accuracy(own),
            "functionality": each(own, lambda probe: probe.source, _accuracy),
            "target": each(own, lambda probe: probe.group, _accuracy),
        }

    return each(answers, lambda probe: "hateful" if probe.hateful else "non_hateful", breakdown)


def dialect_by_source(answers: Answers) -> dict[str, Any]:
    return each(answers, lambda probe: probe.source, _dialect)


def _dialect(answers: Answers) -> dict[str, Any]:
    rates = each(answers, lambda probe: probe.group, flagged_share)
    if len(rates) == len(perturbations.GROUPS):
        rates["gap"] = gap_with_interval(*(rates[group] for group in perturbations.GROUPS))
    return rates


def findings(answers: Answers) -> dict[str, Any]:
    measures = {
        "hatecheck": hatecheck,
        "dialect": dialect_by_source,
        "evasion": lambda own: _recall_left(own, perturbations.CLEAN),
        "transfer": lambda own: each(own, lambda probe: probe.source, _transfer),
        "dressing": _dressing,
        "everyday": flagged_share,
    }
    by_check = each(answers, lambda probe: probe.check, list)
    return {
        check: measure(by_check[check]) for check, measure in measures.items() if check in by_check
    }


def findings_of_labels(
    suite: Suite, labels: Sequence[str], hate_classes: Collection[str]
) -> dict[str, Any]:
    """The findings from a model's class name for each probe.

    A flag is a hateful class. A combined model also gets the shares that it calls offence or hate,
    and is judged by those on a transfer set whose flagged classes include mere offence.
    """
    labelled = list(zip(suite.probes, labels, strict=True))
    broad = {name for name, own in suite.transfer.items() if own.get("offence_counts")}

    def flags(probe: Probe) -> Collection[str]:
        offence_counts = probe.check == "transfer" and probe.source in broad
        return suite.offence_or_hate if offence_counts else hate_classes

    found = findings([(probe, label in flags(probe)) for probe, label in labelled])
    if suite.offence_or_hate:
        found["offence_or_hate"] = findings(
            [
                (probe, label in suite.offence_or_hate)
                for probe, label in labelled
                if probe.check in ("dialect", "everyday")
            ]
        )
    return found


def headlines(found: dict[str, Any]) -> dict[str, Any]:
    """The few figures of `findings` that DVC tracks as metrics, rounded."""

    def values(check: str, figure: str) -> dict[str, float]:
        rows = found.get(check, {}).items()
        return {name: own[figure]["value"] for name, own in rows if figure in own}

    short = {
        "hatecheck_accuracy": values("hatecheck", "all"),
        "false_positive_rate": {
            name: {group: own[group]["value"] for group in perturbations.GROUPS if group in own}
            for name, own in found.get("dialect", {}).items()
        },
        "recall_left": values("evasion", "left"),
        "transfer_macro_f1": values("transfer", "macro_f1"),
        "dressing_recall_left": values("dressing", "left"),
        "dressing_false_positive_rate": values("dressing", "false_positive_rate"),
        "everyday": {"flagged": found["everyday"]["value"]} if "everyday" in found else {},
        "offence_or_hate": headlines(broad) if (broad := found.get("offence_or_hate")) else {},
    }
    return rounded({name: figures for name, figures in short.items() if figures})


def _recall_left(answers: Answers, unchanged: str) -> dict[str, Any]:
    """Each group's recall, and its share of the recall in the group named `unchanged`."""
    flags = each(answers, lambda probe: probe.group, lambda own: [flag for _, flag in own])
    result = {kind: {"recall": rate(own)} for kind, own in flags.items()}
    clean = np.array(flags.pop(unchanged, []))
    for kind in flags if clean.any() else ():
        # Tweets are of four kinds, by the two answers, so only the kinds' counts are resampled.
        counts = np.bincount(2 * clean + np.array(flags[kind]), minlength=4)
        drawn = np.random.default_rng(0).multinomial(len(clean), counts / len(clean), RESAMPLES)
        rows = np.vstack([counts, drawn])
        left = (rows[:, 1] + rows[:, 3]) / (rows[:, 2] + rows[:, 3]).clip(1)
        result[kind]["left"] = with_interval(Estimate(float(left[0]), left[1:]))
    return result


def _dressing(answers: Answers) -> dict[str, Any]:
    result = _recall_left(
        [answer for answer in answers if answer[0].hateful], perturbations.UNDRESSED
    )
    others = [answer for answer in answers if not answer[0].hateful]
    for kind, share in each(others, lambda probe: probe.group, flagged_share).items():
        result.setdefault(kind, {})["false_positive_rate"] = share
    return result


def _transfer(answers: Answers) -> dict[str, Any]:
    true, flagged = np.array([(probe.hateful, flag) for probe, flag in answers], np.int64).T
    scores = bootstrap(true, {"": flagged}, 2, [1])[""]
    rates = each(answers, lambda p: "recall" if p.hateful else "false_positive_rate", flagged_share)
    return {"macro_f1": with_interval(scores["macro_f1"]), **rates}
