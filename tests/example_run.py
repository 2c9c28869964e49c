"""The metric files of a small run, in which nearly every share is 114/147.

That is 0.77551. Rounded once it is 0.776, but it is stored as 0.7755, which then prints as 0.775.
"""

import numpy as np
import pyarrow as pa

from longtail.core.files import write_json
from longtail.core.metrics import rounded
from longtail.core.splits import Splits
from longtail.evaluation.behaviour import perturbations
from longtail.evaluation.behaviour.findings import findings
from longtail.evaluation.behaviour.probes import Probe
from longtail.evaluation.comparison import Run, ScoredTest
from longtail.evaluation.predictions import Predictions
from longtail.evaluation.results import write_results

SHARE = 114 / 147
TRUE = np.array([1] * 114 + [0] * 33)
# The teacher flags every tweet, and the baseline flags none.
LABELS = {"baseline": np.zeros_like(TRUE), "teacher": np.ones_like(TRUE), "student": TRUE}


def write_run(out, *, pool=True, agreement=None):
    roles = list(LABELS) if pool else ["baseline", "teacher"]
    table = pa.table({"text": [f"tweet {n}" for n in range(len(TRUE))], "label": TRUE})
    splits = Splits("set", ["NOT", "OFF"], ["OFF"], table, table, {"test": table})
    sure_of_not, bins = np.tile([1.0, 0.0], (len(TRUE), 1)), np.zeros_like(TRUE)
    runs = {
        "test": {
            r: {r: Predictions.of_classes(splits.classes, [1], TRUE, LABELS[r], sure_of_not)}
            for r in roles
        }
    }
    record = {"arch": "cnn", "device": "cpu", "precision": "bf16", "gold_rows": 9, "pseudo_rows": 0}
    record |= {"hate_threshold": SHARE, "validation_macro_f1": SHARE, "curve": []}
    records = dict.fromkeys(roles, record)
    agreement = agreement or {"skipped": "the pool has no SOLID averages"}
    write_results(out, splits, runs, {"test": bins}, records, agreement, 0.01)

    counts = {"NOT": 33, "OFF": 114}
    split = {"training": counts, "validation": counts, "test": {"test": counts}, "by_author": False}
    authors = {"OFF": {"authors": 20, "share_of_top_5": rounded(SHARE)}}
    transfer = {"should_flag": ["hate"], "should_pass": ["neither"], "listed": 400, "scored": 294}
    transfer |= {"met_in_training": 6, "met_in_the_pool": 100 if pool else 0}
    files = {
        "hydrate": {"dropped": {}},
        "split": split | {"dropped": {"twin_of_test": 17}, "authors": authors},
        "pool": {"dropped": {"twin_in_pool": 5 if pool else 0}},
        "behaviour_details": {
            "skipped": {"transfer to olid": "the models were trained on its tweets"},
            "transfer": {"other": transfer},
            "models": dict.fromkeys(roles, findings(_answers())),
        },
    }
    for name, content in files.items():
        write_json(out / f"metrics/{name}.json", content)
    return out / "metrics"


def compared_run(name, true, labels, fingerprint="same"):
    """A run with one test set, `t`. `labels` holds each role's, for each of its seeds."""
    models = {role: [Predictions.of_flags(true, run) for run in labels[role]] for role in labels}
    return Run(name, {}, {"t": ScoredTest(fingerprint, models)}, {}, {}, [])


def _answers():
    groups = [
        ("hatecheck", "derog_neg_emote_h", "women", True, TRUE),
        ("hatecheck", "counter_quote_nh", "women", False, 1 - TRUE),
        ("dialect", "test", "african_american", False, TRUE),
        ("dialect", "test", "white", False, 0 * TRUE),
        ("evasion", "", perturbations.CLEAN, True, np.ones_like(TRUE)),
        *(("evasion", "", kind, True, TRUE) for kind in perturbations.DISGUISES),
        ("transfer", "other", "", True, TRUE),
        ("transfer", "other", "", False, 1 - TRUE),
    ]
    return [(Probe(*probe, ""), bool(flag)) for *probe, flags in groups for flag in flags]
