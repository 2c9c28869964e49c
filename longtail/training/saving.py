"""Turning a fitted model into a folder: calibrated, thresholded, and with its card."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from longtail.cards.measuring import measure
from longtail.cards.writing import card
from longtail.corpora import seen_hashes
from longtail.corpora.splits import Splits
from longtail.runtime.console import log
from longtail.runtime.outputs import atomic_folder, read_json, write_json, write_text
from longtail.scoring.folder import CARD, TRAINING_RECORD, Description
from longtail.scoring.model import Model
from longtail.shards import read_shards
from longtail.text.normalising.profiles import normaliser, save_normaliser
from longtail.training.calibrating import choose_thresholds, fit_calibration
from longtail.training.settings import Recipe


def _calibrated(recipe: Recipe, splits: Splits, scorer: Any) -> tuple[Model, np.ndarray]:
    """The model, fitted to validation as users will score it, and the labels it gives there."""
    plain = Description(
        arch=recipe.arch,
        settings=recipe.settings,
        classes=splits.classes,
        hate_classes=splits.hate_classes,
        thresholds=[1.0] * len(splits.classes),
    )
    normalise = normaliser(recipe.settings["profile"])
    found = Model(plain, normalise, scorer).predict_proba(_texts([splits.validation]))
    labels = splits.validation["label"].to_numpy()
    calibration = fit_calibration(found, labels) if recipe.calibrate else None
    found = calibration.apply(found) if calibration else found
    hate = [splits.classes.index(name) for name in splits.hate_classes]
    thresholds = choose_thresholds(found, labels, hate, recipe.threshold)
    description = plain.model_copy(update={"thresholds": thresholds, "calibration": calibration})
    return Model(description, normalise, scorer), description.decide(found)


def _hate_threshold(model: Description) -> float:
    """The share that a hateful class needs, of its own and the likeliest other's probability."""
    bars = dict(zip(model.classes, model.thresholds, strict=True))
    hateful = bars[model.hate_classes[0]]
    other = next((bar for name, bar in bars.items() if name not in model.hate_classes), hateful)
    return hateful / (hateful + other)


def _texts(tables: Iterable[pa.Table]) -> Iterable[str]:
    return (text for table in tables for text in table["text"].to_pylist())


def save_model(
    target: Path,
    recipe: Recipe,
    splits: Splits,
    pool: Path | None,
    bias_probes: Path | None,
    fitted: Any,
    record: dict[str, Any],
) -> None:
    """`fitted` is a network, or one of scikit-learn's scorers."""
    with atomic_folder(target) as folder:
        fitted.save(folder)
        save_normaliser(recipe.settings["profile"], folder)
        seen_hashes.save_hashes(
            folder / seen_hashes.GOLD, _texts([splits.training, splits.validation])
        )
        if pool:
            seen_hashes.save_hashes(folder / seen_hashes.POOL, _texts(read_shards(pool, ["text"])))
        if recipe.loop is not None:
            from longtail.scoring.network import NetworkScorer

            fitted = NetworkScorer(fitted, record["device"], "fp32")
        model, validated = _calibrated(recipe, splits, fitted)
        description = model.description
        description.save(folder)
        facts = {"arch": recipe.arch, "hate_threshold": _hate_threshold(description), **record}
        write_json(folder / TRAINING_RECORD, facts)
        suite = read_json(bias_probes) if bias_probes else None
        measures = measure(
            model, splits, validated, suite, seen_hashes.read_hashes(folder / seen_hashes.POOL)
        )
        write_text(folder / CARD, card(description, record, splits, recipe.credit, measures))
    log.info("saved %s: validation macro F1 %.4f", target, record["validation_macro_f1"])
