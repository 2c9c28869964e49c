"""Writing a model folder from trained weights."""

import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from longtail.cards.measuring import measure
from longtail.cards.writing import card
from longtail.corpora import seen_hashes
from longtail.corpora.splits import Splits
from longtail.packaging.calibration import choose_thresholds, fit_calibration, hate_threshold
from longtail.runtime.console import log
from longtail.runtime.fingerprints import fingerprint
from longtail.runtime.outputs import atomic_folder, read_json, write_json, write_text
from longtail.scoring.folder import CARD, TRAINING_RECORD, Description, scoring_fingerprint
from longtail.scoring.model import Model
from longtail.training.fit import train_weights
from longtail.training.settings import Recipe
from longtail.training.weights import RECORD


def package_model(
    recipe: Recipe,
    splits: Splits,
    weights: Path,
    target: Path,
    *,
    probes: Path | None = None,
    device: str = "auto",
) -> None:
    """Calibrate the model and choose its thresholds on validation, and write it with its card.

    With the behavioural tests' `probes`, the card also gives its biases and its test scores.
    """
    record = read_json(weights / RECORD)
    with atomic_folder(target) as folder:
        shutil.copytree(weights, folder, copy_function=shutil.copyfile, dirs_exist_ok=True)
        (folder / RECORD).unlink()
        classes = splits.classes, splits.hate_classes
        Description.uncalibrated(recipe.arch, recipe.settings, *classes).save(folder)
        model = Model.load(folder, device=device, precision="fp32")
        model, validation_labels = _calibrated(model, recipe, splits)
        description = model.description
        description.save(folder)
        threshold = hate_threshold(description)
        facts = {"arch": recipe.arch, "hate_threshold": threshold, **record}
        write_json(folder / TRAINING_RECORD, facts)
        suite = read_json(probes) if probes else None
        seen_in_pool = seen_hashes.read_hashes(folder / seen_hashes.POOL)
        measures = measure(model, splits, validation_labels, suite, seen_in_pool)
        write_text(folder / CARD, card(description, record, splits, recipe.credit, measures))
    log.info("saved %s, with a threshold of %.3f", target, threshold)


def model_fingerprint(folder: Path, recipe: Recipe) -> str:
    """A digest of the files and the architecture's code that decide a packaged model's scores."""
    return fingerprint(scoring_fingerprint(folder), recipe.scoring_code)


def _calibrated(model: Model, recipe: Recipe, splits: Splits) -> tuple[Model, np.ndarray]:
    """The model, fitted to validation as users will score it, and the labels it gives there."""
    found = model.predict_proba(splits.validation["text"].to_pylist())
    labels = splits.validation["label"].to_numpy()
    calibration = fit_calibration(found, labels) if recipe.calibrate else None
    found = calibration.apply(found) if calibration else found
    hate = [splits.classes.index(name) for name in splits.hate_classes]
    thresholds = choose_thresholds(found, labels, hate, recipe.threshold)
    changes = {"thresholds": thresholds, "calibration": calibration}
    description = model.description.model_copy(update=changes)
    return Model(description, model.normalise, model.scorer), description.decide(found)


def train_model(
    recipe: Recipe,
    normalised: Path,
    target: Path,
    *,
    vectors: Path | None = None,
    pseudo_labels: Path | None = None,
    bias_probes: Path | None = None,
) -> None:
    """`train_weights` and then `package_model`, for a caller that keeps no weights apart."""
    with TemporaryDirectory() as scratch:
        weights = Path(scratch, "weights")
        train_weights(recipe, normalised, weights, vectors=vectors, pseudo_labels=pseudo_labels)
        if weights.exists():  # it does not in DDP's other processes
            splits, device = Splits.load(normalised), read_json(weights / RECORD)["device"]
            package_model(recipe, splits, weights, target, probes=bias_probes, device=device)
