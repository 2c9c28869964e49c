"""Writing a model folder from trained weights."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pyarrow.parquet as pq

from longtail.core.console import log, progress
from longtail.core.errors import LongtailError
from longtail.core.files import atomic_copy, atomic_folder, read_json, write_json, write_text
from longtail.core.splits import Splits
from longtail.evaluation.behaviour.findings import findings
from longtail.evaluation.behaviour.probes import Probe
from longtail.evaluation.calibration import fit_calibration, fit_label_calibration
from longtail.evaluation.labelled_posts import check_fair_test
from longtail.evaluation.metrics import HEADLINES
from longtail.evaluation.predictions import Predictions, label_predictions
from longtail.evaluation.thresholds import ThresholdTarget, choose_thresholds
from longtail.models.folder import (
    CARD,
    TRAINING_RECORD,
    Description,
    scoring_fingerprint,
    thresholds_in_words,
)
from longtail.models.model import Model, prediction_rows
from longtail.reports.card import BIASES, ON_VALIDATION, card
from longtail.text import duplicates
from longtail.training.fit import RECORD, train_weights
from longtail.training.recipe import Recipe

_WITHOUT_PROBES = "this model was packaged without the behavioural tests"


def package_model(
    recipe: Recipe,
    splits: Splits,
    weights: Path,
    target: Path,
    *,
    probes: Path | None = None,
    device: str = "auto",
    precision: str = "fp32",
    traffic: Sequence[str] = (),
    probabilities: Path | None = None,
    taught: Path | None = None,
) -> None:
    """Calibrate the model and choose its thresholds on validation, and write it with its card.

    With the behavioural tests' `probes`, the card also gives its biases and its test scores, and
    the folder `probabilities` gets what was scored for those. A threshold that is set by its flag
    rate needs the unlabelled posts of `traffic`. The student of a finished model is fitted to the
    `taught` splits, and a finished model is left as it is.
    """
    if recipe.flag_rate and not traffic and not recipe.finished:
        raise LongtailError(
            "train.threshold is flag_rate, but there is no sample of the pool to measure it on; "
            "run the traffic stage first, or choose another threshold"
        )
    record = read_json(weights / RECORD)
    with atomic_copy(weights, target) as folder:
        (folder / RECORD).unlink()
        if texts := [text for test in splits.tests.values() for text in test["text"].to_pylist()]:
            duplicates.save_hashes(folder / duplicates.TEST, texts)
        own = Splits.load(taught) if taught else splits
        if recipe.finished:
            check_fair_test(folder, splits, "train.teacher")
        else:
            classes = own.classes, own.hate_classes, own.multi_label
            Description.uncalibrated(recipe.arch, recipe.settings, *classes).save(folder)
        plain = Model.load(folder, device=device, precision=precision)
        description, on_validation = _calibrated(plain, recipe, own, traffic)
        description.save(folder)
        facts: dict[str, object] = {"arch": recipe.arch, "fingerprint": scoring_fingerprint(folder)}
        facts["validation_rows"] = len(on_validation)
        facts |= description.stated_thresholds()
        flagged = description.flagged(on_validation)
        facts |= {"validation_flags": int(flagged.sum()), **record}
        model = Model(description, plain.normalise, plain.scorer)
        tests, probe_labels = dict[str, np.ndarray](), list[str]()
        biases = {"skipped": dict.fromkeys(BIASES, _WITHOUT_PROBES)}
        if probes:
            suite = read_json(probes)
            tests, probe_labels = _score_tests(model, splits, suite)
            biases = _biases(
                suite, probe_labels, description.hate_classes, folder / duplicates.POOL
            )
        scored = _on_validation(description, own, on_validation)
        if recipe.finished:
            scores = [each.headlines()["macro_f1"] for each in scored.values()]
            facts["validation_macro_f1"] = float(np.mean(scores))
        else:
            for name, table in splits.tests.items() if tests else ():
                scored[name] = Predictions.of_model(description, tests[name], splits, name, table)
            own, aim = replace(own, tests=splits.tests), _aim(recipe)[1]
            labels = {
                name: label_predictions(description, tests[name], splits, splits.tests[name])
                for name in (tests if splits.is_combined else ())
            }
            text = card(description, facts, own, recipe.credit, aim, scored, biases, labels)
            write_text(folder / CARD, text)
        write_json(folder / TRAINING_RECORD, facts)
        if probabilities:
            _save_scores(probabilities, description, splits, tests, probe_labels)
    log.info("saved %s, with %s", target, thresholds_in_words(description))


def _calibrated(
    model: Model, recipe: Recipe, splits: Splits, traffic: Sequence[str]
) -> tuple[Description, np.ndarray]:
    """The model, fitted to validation as users will score it, and its probabilities there."""
    raw = model.predict_proba(splits.validation["text"].to_pylist())
    if recipe.finished:
        return model.description, raw
    description = model.description.model_copy(update={"language": recipe.language})
    if recipe.calibrate and splits.multi_label:
        description.calibration = fit_label_calibration(raw, splits.truth(splits.validation))
    elif recipe.calibrate:
        description.calibration = fit_calibration(raw, splits.validation["label"].to_numpy())
    probabilities = description.calibrate(raw)
    on_traffic = description.calibrate(model.predict_proba(traffic)) if recipe.flag_rate else None
    description.thresholds = choose_thresholds(probabilities, splits, _aim(recipe)[0], on_traffic)
    return description, probabilities


def _aim(recipe: Recipe) -> tuple[str | ThresholdTarget, str]:
    """What the threshold for hate is chosen for, and the card's words for it."""
    if recipe.flag_rate:
        words = f"to flag at most {100 * recipe.flag_rate:g}% of a sample of unlabelled posts"
        return ThresholdTarget("flag_rate", recipe.flag_rate), words
    if recipe.precision_at_prevalence and recipe.prevalence:
        return ThresholdTarget("precision", recipe.precision_at_prevalence, recipe.prevalence), (
            f"on validation, aiming for a precision of {recipe.precision_at_prevalence:g} where "
            f"{100 * recipe.prevalence:g}% of posts are hateful"
        )
    if not isinstance(recipe.threshold, str):
        words = f"on validation, aiming for a precision of {recipe.threshold:g}"
        return ThresholdTarget("precision", recipe.threshold), words
    metric = HEADLINES.get(recipe.threshold)
    return recipe.threshold, f"for the best {metric.name} on validation" if metric else ""


def _score_tests(
    model: Model, splits: Splits, suite: dict[str, Any]
) -> tuple[dict[str, np.ndarray], list[str]]:
    """The probabilities on each test set, and the label of each probe."""
    probes, tests = [Probe(*row).text for row in suite["probes"]], {}
    with progress("tests", "tweets", sum(map(len, splits.tests.values())) + len(probes)) as bar:
        for name, tweets in splits.tests.items():
            tests[name] = model.predict_proba(tweets["text"].to_pylist())
            bar.update(len(tweets))
        labels = model.predict(probes).tolist()
        bar.update(len(probes))
    return tests, labels


def _save_scores(
    target: Path,
    model: Description,
    splits: Splits,
    tests: dict[str, np.ndarray],
    probe_labels: list[str],
) -> None:
    """For the stages `predict` and `behaviour`, which then need not score them again."""
    with atomic_folder(target) as folder:
        for name, probabilities in tests.items():
            rows = prediction_rows(model, splits.tests[name], probabilities)
            pq.write_table(rows, folder / f"{name}.parquet")
        write_json(folder / "probes.json", probe_labels)


def _on_validation(
    model: Description, splits: Splits, probabilities: np.ndarray
) -> dict[str, Predictions]:
    return {
        f"{ON_VALIDATION}{source}": Predictions.of_model(
            model, probabilities[rows], splits, source, splits.validation.filter(rows)
        )
        for source, _, rows in splits.by_source(splits.validation)
    }


def _biases(
    suite: dict[str, Any], labels: list[str], hate_classes: list[str], pool_hashes: Path
) -> dict[str, Any]:
    """The findings that a card shows, on the probes that the model did not meet in its pool."""
    probes = (Probe(*row) for row in suite["probes"])
    flags = [
        (duplicates.near_duplicate_key(probe.text), probe, label in hate_classes)
        for probe, label in zip(probes, labels, strict=True)
        if probe.check in BIASES
    ]
    seen = {key for key, _, _ in flags}.intersection(duplicates.read_hashes(pool_hashes))
    results = findings([(probe, flag) for key, probe, flag in flags if key not in seen])
    # The reason why a file could not be had may name a path, and a card holds none.
    missing = dict.fromkeys(suite.get("unavailable", []), "its files are missing")
    return results | {"skipped": suite["skipped"] | missing}


def train_model(
    recipe: Recipe,
    normalised: Path,
    target: Path,
    *,
    vectors: Path | None = None,
    pseudo_labels: Path | None = None,
    probes: Path | None = None,
) -> None:
    """`train_weights` and then `package_model`, for a caller that keeps no weights apart."""
    with TemporaryDirectory() as scratch:
        weights = Path(scratch, "weights")
        train_weights(recipe, normalised, weights, vectors=vectors, pseudo_labels=pseudo_labels)
        if weights.exists():  # it does not in DDP's other processes
            splits, device = Splits.load(normalised), read_json(weights / RECORD)["device"]
            package_model(recipe, splits, weights, target, probes=probes, device=device)
