"""A model's results on the behavioural tests. They hold counts and shares, and no text."""

from typing import Any

import numpy as np

from longtail.analysis.bootstrap import RESAMPLES, Estimate, bootstrap, with_interval
from longtail.analysis.metrics import rounded
from longtail.behaviour import dialect, evasion
from longtail.behaviour.biases import dialect_by_source, hatecheck
from longtail.behaviour.probe import Answers, each, flagged_share, rate


def findings(answers: Answers) -> dict[str, Any]:
    measures = {
        "hatecheck": hatecheck,
        "dialect": dialect_by_source,
        "evasion": _evasion,
        "transfer": lambda own: each(own, lambda probe: probe.source, _transfer),
    }
    by_check = each(answers, lambda probe: probe.check, list)
    return {
        check: measure(by_check[check]) for check, measure in measures.items() if check in by_check
    }


def headlines(found: dict[str, Any]) -> dict[str, Any]:
    """The few figures of `findings` that DVC tracks as metrics, rounded."""
    short = {
        "hatecheck_accuracy": {
            label: own["all"]["value"] for label, own in found.get("hatecheck", {}).items()
        },
        "false_positive_rate": {
            name: {group: own[group]["value"] for group in dialect.GROUPS if group in own}
            for name, own in found.get("dialect", {}).items()
        },
        "recall_left": {
            kind: own["left"]["value"]
            for kind, own in found.get("evasion", {}).items()
            if "left" in own
        },
        "transfer_macro_f1": {
            name: own["macro_f1"]["value"] for name, own in found.get("transfer", {}).items()
        },
    }
    return rounded({name: figures for name, figures in short.items() if figures})


def _evasion(answers: Answers) -> dict[str, Any]:
    flags = each(answers, lambda probe: probe.group, lambda own: [flag for _, flag in own])
    result = {kind: {"recall": rate(own)} for kind, own in flags.items()}
    clean = np.array(flags[evasion.CLEAN])
    for kind in evasion.KINDS if clean.any() else ():
        # Tweets are of four kinds, by the two answers, so only the kinds' counts are resampled.
        counts = np.bincount(2 * clean + np.array(flags[kind]), minlength=4)
        drawn = np.random.default_rng(0).multinomial(len(clean), counts / len(clean), RESAMPLES)
        rows = np.vstack([counts, drawn])
        left = (rows[:, 1] + rows[:, 3]) / (rows[:, 2] + rows[:, 3]).clip(1)
        result[kind]["left"] = with_interval(Estimate(float(left[0]), left[1:]))
    return result


def _transfer(answers: Answers) -> dict[str, Any]:
    true, flagged = np.array([(probe.hateful, flag) for probe, flag in answers], np.int64).T
    scores = bootstrap(true, {"": flagged}, 2, [1])[""]
    rates = each(answers, lambda p: "recall" if p.hateful else "false_positive_rate", flagged_share)
    return {"macro_f1": with_interval(scores["macro_f1"]), **rates}
