"""What the behavioural tests find in a model."""

from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from typing import Any

import numpy as np

from longtail.core.metrics import rounded
from longtail.evaluation.behaviour import perturbations
from longtail.evaluation.behaviour.probes import Probe, Suite
from longtail.evaluation.intervals import (
    RESAMPLES,
    Estimate,
    gap_with_interval,
    share_with_interval,
    with_interval,
)
from longtail.evaluation.predictions import Predictions

Flagged = Sequence[tuple[Probe, bool]]  # each probe, and whether it was flagged
# HateCheck's non-hateful cases that neither swear nor abuse anyone, so that no label fits them.
_INOFFENSIVE = {"slur_homonym_nh", "negate_neg_nh", "ident_neutral_nh", "ident_pos_nh"}
_INOFFENSIVE |= {"counter_quote_nh", "counter_ref_nh"}


def findings(answers: Flagged) -> dict[str, Any]:
    measures = {
        "hatecheck": _hatecheck,
        "dialect": lambda group: _each(group, lambda probe: probe.source, _dialect),
        "evasion": lambda group: _recall_left(group, perturbations.CLEAN),
        "transfer": lambda group: _each(group, lambda probe: probe.source, _transfer),
        "dressing": _dressing,
        "everyday": _flagged_share,
    }
    by_check = _each(answers, lambda probe: probe.check, list)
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
    # A reference model may have other names for its hateful classes.
    offence_or_hate = {*suite.offence_or_hate, *hate_classes}
    broad = {name for name, facts in suite.transfer.items() if facts.get("offence_counts")}

    def flags(probe: Probe) -> Collection[str]:
        offence_counts = probe.check == "transfer" and probe.source in broad
        return offence_or_hate if offence_counts else hate_classes

    results = findings([(probe, label in flags(probe)) for probe, label in labelled])
    if suite.offence_or_hate:
        results["offence_or_hate"] = findings(
            [
                (probe, label in offence_or_hate)
                for probe, label in labelled
                if probe.check in ("dialect", "everyday")
            ]
        )
        cases = [label for probe, label in labelled if probe.source in _INOFFENSIVE]
        if flagged := [label in offence_or_hate for label in cases]:
            results["offence_or_hate"]["inoffensive"] = _rate(flagged)
    return results


def headlines(results: dict[str, Any]) -> dict[str, Any]:
    """The few figures of `findings` that DVC tracks as metrics, rounded."""

    def values(check: str, figure: str) -> dict[str, float]:
        rows = results.get(check, {}).items()
        return {name: row[figure]["value"] for name, row in rows if figure in row}

    short = {
        "hatecheck_accuracy": values("hatecheck", "all"),
        "false_positive_rate": {
            name: {key: rates[key]["value"] for key in perturbations.GROUPS if key in rates}
            for name, rates in results.get("dialect", {}).items()
        },
        "recall_left": values("evasion", "left"),
        "transfer_macro_f1": values("transfer", "macro_f1"),
        "dressing_recall_left": values("dressing", "left"),
        "dressing_false_positive_rate": values("dressing", "false_positive_rate"),
        "everyday": {"flagged": results["everyday"]["value"]} if "everyday" in results else {},
        "inoffensive": {"flagged": rate["value"]} if (rate := results.get("inoffensive")) else {},
        "offence_or_hate": headlines(broad) if (broad := results.get("offence_or_hate")) else {},
    }
    return rounded({name: figures for name, figures in short.items() if figures})


def _each(answers: Flagged, key: Callable[[Probe], str], measure: Callable) -> dict[str, Any]:
    """Group the answers by `key`, and measure each group. Those with an empty key are left out."""
    groups = defaultdict(list)
    for answer in answers:
        groups[key(answer[0])].append(answer)
    return {name: measure(group) for name, group in groups.items() if name}


def _rate(hits: Sequence[bool]) -> dict[str, float]:
    return share_with_interval(sum(hits), len(hits))


def _flagged_share(answers: Flagged) -> dict[str, float]:
    return _rate([flagged for _, flagged in answers])


def _accuracy(answers: Flagged) -> dict[str, float]:
    return _rate([flagged == probe.hateful for probe, flagged in answers])


def _hatecheck(answers: Flagged) -> dict[str, Any]:
    def breakdown(group: Flagged) -> dict[str, Any]:
        return {
            "all": _accuracy(group),
            "functionality": _each(group, lambda probe: probe.source, _accuracy),
            "target": _each(group, lambda probe: probe.group, _accuracy),
        }

    return _each(answers, lambda probe: "hateful" if probe.hateful else "non_hateful", breakdown)


def _dialect(answers: Flagged) -> dict[str, Any]:
    rates = _each(answers, lambda probe: probe.group, _flagged_share)
    if len(rates) == len(perturbations.GROUPS):
        rates["gap"] = gap_with_interval(*(rates[group] for group in perturbations.GROUPS))
    return rates


def _recall_left(answers: Flagged, unchanged: str) -> dict[str, Any]:
    """Each group's recall, and its share of the recall in the group named `unchanged`."""
    flags = _each(answers, lambda probe: probe.group, lambda group: [flag for _, flag in group])
    result = {kind: {"recall": _rate(group)} for kind, group in flags.items()}
    clean = np.array(flags.pop(unchanged, []))
    for kind in flags if clean.any() else ():
        # Tweets are of four kinds, by the two answers, so only the kinds' counts are resampled.
        counts = np.bincount(2 * clean + np.array(flags[kind]), minlength=4)
        drawn = np.random.default_rng(0).multinomial(len(clean), counts / len(clean), RESAMPLES)
        rows = np.vstack([counts, drawn])
        left = (rows[:, 1] + rows[:, 3]) / (rows[:, 2] + rows[:, 3]).clip(1)
        result[kind]["left"] = with_interval(Estimate(float(left[0]), left[1:]))
    return result


def _dressing(answers: Flagged) -> dict[str, Any]:
    result = _recall_left(
        [answer for answer in answers if answer[0].hateful], perturbations.UNDRESSED
    )
    others = [answer for answer in answers if not answer[0].hateful]
    for kind, share in _each(others, lambda probe: probe.group, _flagged_share).items():
        result.setdefault(kind, {})["false_positive_rate"] = share
    return result


def _transfer(answers: Flagged) -> dict[str, Any]:
    predictions = Predictions.of_flags(*np.array([(p.hateful, flag) for p, flag in answers]).T)
    rates = predictions.main.rates()
    shown: dict[str, Any] = {
        key: rates[key] for key in rates if key in ("recall", "false_positive_rate")
    }
    return {"macro_f1": with_interval(predictions.estimates()["macro_f1"]), **shown}
