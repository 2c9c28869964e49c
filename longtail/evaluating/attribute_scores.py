"""What each threshold would do to one of the Perspective attributes of `longtail serve`."""

from typing import Any

import numpy as np

from longtail.analysis.auc import roc_auc
from longtail.corpora.data_settings import DataSettings
from longtail.corpora.listed_parts import Listed
from longtail.evaluating.scores import ScoredPosts
from longtail.evaluating.threshold_table import USUAL, Aim, ThresholdTable
from longtail.runtime.errors import LongtailError
from longtail.scoring.attributes import attribute_classes
from longtail.scoring.model import Model


def evaluate_attribute(
    model: Model,
    listed: Listed,
    settings: DataSettings,
    attribute: str,
    *,
    prevalence: float | None = None,
    aim: tuple[Aim, float] | None = None,
) -> dict[str, Any]:
    served, attribute = attribute_classes(model.description), attribute.upper()
    if attribute not in served:
        has = " and ".join(served) or "none"
        raise LongtailError(f"--attribute: this model has no {attribute}; it has {has}")
    posts = ScoredPosts.of(model, listed, settings)
    members = np.isin(model.classes_, served[attribute])
    allows = np.array(posts.scheme.allows)[posts.true]
    inside, outside = allows[:, members].any(axis=1), allows[:, ~members].any(axis=1)
    clear = inside != outside
    scores, true = posts.probabilities[clear][:, members].sum(axis=1), inside[clear]
    auc = roc_auc(true, scores)
    if auc is None:
        raise LongtailError(
            f"{attribute} needs posts that are labelled {' or '.join(served[attribute])}, and "
            "posts whose labels rule that out; check data.label_map"
        )
    table = ThresholdTable(scores, true, prevalence)
    threshold, warnings = table.choose(*aim) if aim else (None, [])
    if posts.trained_on:
        warnings.insert(0, posts.overlap_warning)
    if unclear := int((~clear).sum()):
        warnings.append(f"{unclear:,} posts are left out, since their labels fit either answer.")
    return {
        "attribute": attribute,
        "classes": served[attribute],
        "rows": len(true),
        "auc": auc.value,
        "warnings": warnings,
        "threshold": threshold,
        "prevalence": table.hate_share,
        "thresholds": table.rows(sorted({*USUAL, threshold or USUAL[0]})),
        "dropped": posts.dropped,
    }
