"""What a unit records of a model."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pyarrow as pa
from scipy.special import logit

from longtail.analysis.auc import roc_auc
from longtail.analysis.bootstrap import bootstrap, with_interval
from longtail.analysis.intervals import share_with_interval
from longtail.behaviour import dressing
from longtail.behaviour.findings import findings
from longtail.behaviour.probe import Probe
from longtail.corpora.label_schemes import LabelScheme
from longtail.corpora.splits import Splits
from longtail.scoring.model import Model
from longtail.studies.combined.row_scores import RowScores

_SMALLEST = 1e-12  # keeps the log odds finite


def summary(rows: RowScores) -> dict[str, Any]:
    """Each output's AUC, and the rows from which the report works out paired intervals."""
    areas = {name: roc_auc(rows.hateful, scores) for name, scores in rows.log_odds.items()}
    return {
        "auc": {name: with_interval(area) for name, area in areas.items() if area},
        "rows": rows.packed(),
    }


def score_set(model: Model, table: pa.Table, scheme: LabelScheme) -> dict[str, Any]:
    """The output `hateful` sums what the set's hateful classes allow, and `hate` is that class."""
    texts, true = table["text"].to_pylist(), table["label"].to_numpy()
    found = model.predict_proba(texts)
    labels = scheme.labels(model.decide(found), found)
    outputs = {
        "hateful": scheme.probabilities(found)[:, scheme.hate].sum(axis=1),
        "hate": found[:, model.description.classes.index("hate")],
    }
    log_odds = {
        k: logit(p.astype(float).clip(_SMALLEST, 1 - _SMALLEST)) for k, p in outputs.items()
    }
    rows = RowScores.of(texts, np.isin(true, scheme.hate), np.isin(labels, scheme.hate), log_odds)
    scores = bootstrap(true, {"": labels}, len(scheme.classes), scheme.hate)[""]
    return {"macro_f1": with_interval(scores["macro_f1"]), **summary(rows)}


def score_sources(model: Model, splits: Splits) -> dict[str, Any]:
    """Each training source's scores on its own validation rows."""
    sources, scores = splits.sources(splits.validation), {}
    for name in dict.fromkeys(sources):
        own = score_set(model, splits.validation.filter(sources == name), splits.scheme(name))
        scores[name] = own | {"rows": own["rows"]["count"]}
    return scores


def dressed_recall(model: Model, splits: Splits, source: str, posts: int) -> dict[str, Any]:
    """The recall that each dressing leaves, on the hateful validation posts of `source`."""
    own = splits.validation.filter(splits.sources(splits.validation) == source)
    hateful = own.filter(np.isin(own["label"].to_numpy(), splits.scheme(source).hate))
    texts = hateful["text"].to_pylist()[:posts]
    probes = [Probe("dressing", "", dressing.UNDRESSED, True, text) for text in texts]
    for kind in dressing.KINDS:
        probes += [Probe("dressing", "", kind, True, dressing.dress(t, kind)) for t in texts]
    flags = np.isin(model.predict(probe.text for probe in probes), splits.hate_classes)
    return findings(list(zip(probes, flags.tolist(), strict=True))).get("dressing", {})


def behaviour_figures(found: Mapping[str, Any]) -> dict[str, Any]:
    """The behavioural findings by their path, with HateCheck's total for its breakdowns."""
    if cases := [own["all"] for own in found.get("hatecheck", {}).values()]:
        overall = share_with_interval(*(sum(own[key] for own in cases) for key in ("count", "of")))
        found = {**found, "hatecheck": {"overall": {"all": overall}, **found["hatecheck"]}}
    return {
        " / ".join(path): figure
        for path, figure in _figures(found, ())
        if path[0] != "hatecheck" or path[2:] == ("all",)
    }


def _figures(found: object, path: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], Any]]:
    if isinstance(found, Mapping) and "value" in found:
        yield path, found
    elif isinstance(found, Mapping):
        for name, inner in found.items():
            yield from _figures(inner, (*path, name))
