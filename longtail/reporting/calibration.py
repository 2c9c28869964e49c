"""The report's section on calibration and thresholds."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from longtail.reporting import combined
from longtail.reporting.document import Grid, Heading, Part, Picture, ranged, read_unrounded
from longtail.reporting.thresholds import SHARED_THRESHOLD, TWO_THRESHOLDS


def calibration(
    metrics: Path, details: dict[str, Any], intervals: dict[str, Any]
) -> Iterator[Part]:
    scores, training = (read_unrounded(metrics, name) for name in ("scores", "training"))
    share, several = f"{100 * intervals['prevalence']:g}%", combined.is_combined(details)
    yield Heading("Calibration and thresholds", 3)
    yield "Calibration is fitted on the validation split. " + (
        f"There is one threshold for hate and one for offence. {TWO_THRESHOLDS}"
        if several
        else "A tweet is flagged when its probability of hate is above the threshold."
        + f" {SHARED_THRESHOLD}" * (len(details["classes"]) > 2)
    )
    if several:
        pairs = [
            [r, own["hate_threshold"], own["offence_threshold"]] for r, own in training.items()
        ]
        yield Grid(["Model", "Threshold for hate", "Threshold for offence"], pairs)
    yield (
        "The calibration error is the mean gap between the probability of hate and the share of "
        "such tweets that are hateful. Precision is the share of flags that are right. The last "
        f"column shows what it would be if {share} of tweets were hateful, and the model's error "
        "rates stayed as on the test set."
    )
    rows = [
        [
            *(test, role, *([] if several else [training.get(role, {}).get("hate_threshold")])),
            *(scores[role][test]["calibration_error"], ranged(own.get("precision_at_prevalence"))),
        ]
        for test, roles in intervals["scores"].items()
        for role, own in roles.items()
    ]
    header = ["Test set", "Model", *([] if several else ["Threshold"]), "Calibration error"]
    yield Grid([*header, f"Precision at {share}"], rows)
    yield Picture("reliability", "Reliability")
