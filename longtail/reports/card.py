"""The model card, which every model folder carries as its README."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import yaml

from longtail.core.paths import project_path
from longtail.core.splits import Splits
from longtail.evaluation.fitness import judge, scope_note
from longtail.evaluation.metrics import TITLES
from longtail.evaluation.predictions import Predictions
from longtail.models.folder import Description
from longtail.reports.document import Bullets, Grid, Heading, Markup, Part, as_markdown
from longtail.reports.labels import label_table
from longtail.reports.wording import OWN_CLASSES, SHARED_THRESHOLD
from longtail.text.language import language_names

BIASES = {
    "dialect": "Dialect bias",
    "hatecheck": "Bias by target group",
}  # the checks that it shows
ON_VALIDATION = "validation: "  # starts the name of a source's validation part
_MEANINGS = {
    "hate": "attacks people for a group that they belong to, such as their race or religion",
    "threat": "threatens harm, or calls for it",
    "sexism": "demeans women",
    "insult": "insults someone",
    "profanity": "swears, with or without a target",
    "offensive": "is abusive or profane in any way",
}
_ONE_LABEL = Markup(
    "A post's `label` is the first of these that it has, or else `neither`, and `labels` lists "
    "them all. To catch all abuse, act on every label."
)
_SHARED_AUTHORS = (
    "It was trained on DynaHate, which shares authors and tactics with HateCheck. That flatters "
    "these figures, so expect lower ones on real posts."
)
_FRONT_MATTER = "---\n{}pipeline_tag: text-classification\ntags: [longtail]\n---"
_USE = (
    "Use it to rank short {} posts for people to review, or to study such posts in bulk. It "
    "has learnt its data's idea of offence, and sees no context: a quotation, a reclaimed slur and "
    "an attack can look alike. Where hate is rare, most of its flags will be wrong. Do not let it "
    "remove posts or judge people by itself, and measure it on your own posts first."
)
_EXAMPLE = Markup(
    '```python\nimport longtail\n\nlongtail.load("this/folder").predict(["a raw post"])\n```'
)
_RATES = {
    "precision": "Precision: flags that are right",
    "recall": "Recall: hateful posts flagged",
    "false_positive_rate": "Other posts flagged",
}


def card(
    model: Description,
    record: Mapping[str, Any],
    splits: Splits,
    credit: Sequence[str],
    aim: str,
    scored: Mapping[str, Predictions],
    biases: Mapping[str, Any],
    labels: Mapping[str, Predictions | None] | None = None,
) -> str:
    """`aim` completes the sentence "The threshold for hate was chosen ...", if it was.

    `scored` is by the name of each set. `biases` has the findings of each check in `BIASES`, or
    under `skipped`, the reason why it has none. For a combined set, `labels` has each test's
    predictions for the labels that it can judge.
    """
    tests = {name: predictions for name, predictions in scored.items() if name in splits.tests}
    evidence = record["validation_flags"], biases.get("hatecheck")
    verdict, concerns = judge("This model", tests, *evidence, model.hate_classes)
    does = "gives a post any number of the labels" if model.multi_label else "sorts posts into"
    hateful = "all" if model.hateful.all() else ", ".join(model.hate_classes)
    classes = (
        f"It {does} {', '.join(model.classes)}, of which it counts {hateful} as hateful or "
        "offensive."
    )
    data = "several data sets" if splits.is_combined else splits.name
    parts: list[Part] = [
        Markup(_FRONT_MATTER.format(yaml.safe_dump({"language": model.language}))),  # quotes "no"
        Heading(f"A longtail {model.arch} model, trained on {data}", 1),
        Markup(f"**{verdict}**"),
        *([Bullets([concern.reason for concern in concerns])] if concerns else []),
        *(_meanings(model) if splits.is_combined else [classes]),
        Heading("Intended use"),
        _USE.format(language_names(model.languages)),
        *_data(model, record, splits, credit),
        *_thresholds(model, record, aim, splits),
        *_scores(scored, splits, labels or scored),
        *_biases(biases, splits),
        *_running(model),
    ]
    return as_markdown(parts)


def _meanings(model: Description) -> Iterator[Part]:
    yield "It gives a post any number of these labels."
    yield Grid(["Label", "The post"], [[name, _MEANINGS[name]] for name in model.classes])
    yield _ONE_LABEL


def _data(
    model: Description, record: Mapping[str, Any], splits: Splits, credit: Sequence[str]
) -> Iterator[Part]:
    yield Heading("Data and credit")
    if splits.multi_label:
        yield from _label_counts(splits)
    if not splits.scored_by_label:
        yield from _class_counts(splits)
    yield from credit
    if record["pseudo_rows"]:
        yield f"It also learnt from {record['pseudo_rows']:,} model-labelled posts."
    if checkpoint := model.settings.get("checkpoint"):
        folder = project_path(checkpoint)
        name = f"a local checkpoint, {folder.name}" if folder.is_dir() else checkpoint
        yield f"It is fine-tuned from {name}, whose licence also applies."


def _label_counts(splits: Splits) -> Iterator[Part]:
    parts = [splits.truth(part).T for part in (splits.training, splits.validation)]
    rows = [
        [name, *(f"{(each == 1).sum():,} of {np.isfinite(each).sum():,}" for each in answers)]
        for name, *answers in zip(splits.classes, *parts, strict=True)
    ]
    yield "Of the posts that were judged for each label, this many have it."
    yield Grid(["Label", "Training", "Validation"], rows)


def _class_counts(splits: Splits) -> Iterator[Part]:
    if splits.is_combined:
        yield "Each source has classes of its own, and answers only for some of the labels."
    parts = [
        (splits.sources(t), t["label"].to_numpy()) for t in (splits.training, splits.validation)
    ]
    rows = [
        [source, name, *(int(((names == source) & (true == index)).sum()) for names, true in parts)]
        for source in dict.fromkeys(parts[0][0])
        for index, name in enumerate(splits.scheme(source).classes)
    ]
    yield Grid(["Source", "Its class", "Training", "Validation"], rows)


def _thresholds(
    model: Description, record: Mapping[str, Any], aim: str, splits: Splits
) -> Iterator[Part]:
    yield Heading("Thresholds")
    if model.multi_label:
        rule = "A post gets each label whose probability is above that label's threshold."
        chosen = f"Each was chosen {aim}."
        if splits.is_combined:
            chosen = f"That of hate was chosen {aim}, and the others for macro F1 on validation."
        yield f"{rule} {chosen}" if aim else rule
        yield Grid(["Label", "Threshold"], list(zip(model.classes, model.thresholds, strict=True)))
        return
    hate = record["hate_threshold"]
    rule = f"A post is flagged when its probability of hate is above {hate:.3f}."
    if len(model.classes) > 2:
        rule += f" {SHARED_THRESHOLD}"
    yield f"{rule} The threshold for hate was chosen {aim}." if aim else rule


def _scores(
    scored: Mapping[str, Predictions], splits: Splits, labelled: Mapping[str, Predictions | None]
) -> Iterator[Part]:
    yield Heading("Scores")
    scores, shares = [], []
    for name, predictions in scored.items():
        scores.append([name, len(predictions), *map(predictions.estimates().get, TITLES)])
        rates = map(_share, map(predictions.main.rates().get, _RATES))
        shares.append([name, *_flagged_by(name, splits), *rates])
    yield Grid(["Set", "Posts", *TITLES.values()], scores)
    yield Grid(["Set", *(["Flagged by"] if splits.is_combined else []), *_RATES.values()], shares)
    if splits.is_combined:
        yield OWN_CLASSES
    if labels := {(n,): p.label_scores() for n, p in labelled.items() if p and p.multi_label}:
        if not splits.is_combined:
            yield "Those rates, and AUC, are for having any hateful label."
        yield "This is each label alone."
        yield from label_table(labels, ["Set"], order=splits.classes)
    yield (
        "Intervals are 95%, and cover the sampling of posts. Scores on validation flatter the "
        "model, whose weights and threshold were chosen there."
    )


def _flagged_by(name: str, splits: Splits) -> Iterator[str]:
    """For a combined set, a cell with the labels that count as a flag on the set `name`."""
    if splits.is_combined:
        scheme = splits.scheme(name.removeprefix(ON_VALIDATION))
        labels = (label for each in scheme.hate_classes for label in scheme.flagged_by[each])
        yield " or ".join(dict.fromkeys(labels))


def _share(rate: Mapping[str, float] | None) -> str:
    return "{value:.0%} of {of:,} ({low:.0%} to {high:.0%})".format(**rate) if rate else ""


def _biases(biases: Mapping[str, Any], splits: Splits) -> Iterator[Part]:
    yield Heading("Measured biases")
    as_hate = " as hate" if splits.is_combined else ""
    if "dialect" in biases:
        yield (
            f"The share of {'non-hateful' if as_hate else 'harmless'} tweets that are "
            f"flagged{as_hate}, by the dialect that the TwitterAAE model (Blodgett et al. 2016) "
            "finds in their words. Those that it trained on are left out."
        )
        rows = [
            [name, _share(rates.get("african_american")), _share(rates.get("white"))]
            for name, rates in biases["dialect"].items()
        ]
        yield Grid(["Set", "Leans African-American", "Leans White"], rows)
    if "hatecheck" in biases:
        yield "Its accuracy on HateCheck (Röttger et al. 2021). " + (
            "A case counts as flagged only if it gets the label hate."
            if splits.is_combined
            else "A model of offensiveness is expected to flag profanity that HateCheck calls "
            "non-hateful."
        )
        parts = [biases["hatecheck"][part] for part in ("hateful", "non_hateful")]
        parts = [{"all": part["all"], **part["target"]} for part in parts]
        rows = [[target, *(_share(part.get(target)) for part in parts)] for target in parts[0]]
        yield Grid(["Target", f"Hateful cases flagged{as_hate}", "Other cases passed"], rows)
        yield from scope_note(splits.hate_classes)
        if "dynahate" in splits.sources(splits.training):
            yield _SHARED_AUTHORS
    for check, name in BIASES.items():
        if check not in biases:
            reason = biases["skipped"].get(check, "no harmless tweet leans to either dialect")
            yield f"{name} is not measured: {reason}."


def _running(model: Description) -> Iterator[Part]:
    yield Heading("Running it")
    yield _EXAMPLE
    if not model.model_settings().is_network:
        return
    profile, most = model.settings["profile"], model.settings["max_tokens"]
    normalise = f"Normalise each post, as `longtail normalise --profile {profile}` does"
    tokenise = (
        f"Tokenise with this folder's `tokenizer.json`, up to {most} tokens."
        if "checkpoint" in model.settings
        else "Number its words with `longtail.load(folder).scorer.net.encode`."
    )
    ones, zeros = [1.0] * len(model.classes), [0.0] * len(model.classes)
    fitted = model.calibration.model_dump() if model.calibration else {}
    columns = {"Offset": fitted.get("offsets", zeros)}
    if model.multi_label:
        keep, formula, last = "each label's highest", "sigmoid(scales * logits + offsets)", ""
        columns = {"Scale": fitted.get("scales", ones), **columns, "Threshold": model.thresholds}
    else:
        formula = f"softmax({fitted.get('scale', 1.0)} * logits + offsets)"
        keep, last = "the most hateful", " Where it leaves several classes, take the likeliest."
    yield Markup(
        "Through `longtail export`, or `transformers` for an encoder, these steps are yours:\n\n"
        f"1. {'Leave each post as it is' if profile == 'raw' else normalise}.\n"
        f"2. {tokenise} Cut a longer post into windows, and keep {keep}.\n"
        f"3. Calibrate: the probabilities are `{formula}`.\n"
        f"4. Apply the rule under Thresholds.{last}"
    )
    rows = [list(map(str, row)) for row in zip(model.classes, *columns.values(), strict=True)]
    yield Grid(
        [f"{'Label' if model.multi_label else 'Class'}, in the logits' order", *columns], rows
    )
    if not model.multi_label:  # its keys hold no name of a user's
        stated = model.stated_thresholds().items()
        yield Markup(" ".join(f"In full, `{name}` is {threshold}." for name, threshold in stated))
