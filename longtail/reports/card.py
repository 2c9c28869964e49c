"""The model card, which every model folder carries as its README."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import yaml

from longtail.core.paths import project_path
from longtail.core.splits import Splits
from longtail.evaluation.fitness import Flags, judge, scope_note
from longtail.evaluation.intervals import Estimate
from longtail.evaluation.metrics import HEADLINES
from longtail.evaluation.predictions import Measures
from longtail.models.folder import Description
from longtail.reports.document import escaped, table
from longtail.reports.wording import SHARED_THRESHOLD, TWO_THRESHOLDS
from longtail.text.language import language_name

CLASSES = (
    "It sorts posts into three classes. `hate` attacks people for a group that they belong to, "
    "such as their race, religion or gender. `offensive` is any other insult, abuse or profanity, "
    "and `neither` is the rest. To catch all abuse, act on both `offensive` and `hate`."
)
OWN_CLASSES = (
    "Each set is scored in its own classes, so hate F1 and AUC are for the classes that it counts "
    "as hateful or offensive."
)
_SHARED_AUTHORS = (
    "It was trained on DynaHate, which shares authors and tactics with HateCheck. That flatters "
    "these figures, so expect lower ones on real posts."
)


def rows_by_source(splits: Splits) -> Iterator[str]:
    yield (
        "The sources disagree on what they label, so each of their classes allows one or more of "
        "the model's."
    )
    parts = [
        (splits.sources(part), part["label"].to_numpy(), splits.allowed(part))
        for part in (splits.training, splits.validation)
    ]
    rows = []
    for source in dict.fromkeys(name for names, _, _ in parts for name in names):
        for index, name in enumerate(splits.scheme(source).classes):
            # A row may allow fewer classes than its label does, if its set says more about it.
            own = [allows[(names == source) & (labels == index)] for names, labels, allows in parts]
            allowed = " or ".join(np.array(splits.classes)[np.vstack(own).any(axis=0)])
            if allowed:
                rows.append([source, name, allowed, *(f"{len(part):,}" for part in own)])
    yield table(["Source", "Its class", "Allows", "Training", "Validation"], rows)


def hatecheck_caveats(splits: Splits) -> Iterator[str]:
    if "dynahate" in splits.sources(splits.training):
        yield _SHARED_AUTHORS


_FRONT_MATTER = "---\n{}pipeline_tag: text-classification\ntags: [longtail]\n---"
_USE = (
    "Use it to rank short {} posts for people to review, or to study such posts in bulk. It "
    "has learnt its data's idea of offence, and sees no context: a quotation, a reclaimed slur and "
    "an attack can look alike. Where hate is rare, most of its flags will be wrong. Do not let it "
    "remove posts or judge people by itself, and measure it on your own posts first."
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
    measures: Measures,
    aim: str = "",
) -> str:
    """`aim` completes the sentence "The threshold for hate was chosen ...", if it was."""
    classes = escaped(
        f"It sorts posts into {', '.join(model.classes)}, of which it counts "
        f"{', '.join(model.hate_classes)} as hateful or offensive."
    )
    data = "several data sets" if splits.schemes else escaped(splits.name)
    parts = [
        _FRONT_MATTER.format(yaml.safe_dump({"language": model.language})),  # it quotes "no"
        f"# A longtail {escaped(model.arch)} model, trained on {data}",
        *_verdict(record, splits, measures),
        CLASSES if splits.schemes else classes,
        *("## Intended use", _USE.format(language_name(model.language))),
        *_data(model, record, splits, credit),
        *_thresholds(model, record, aim),
        *_scores(measures, splits),
        *_biases(measures, splits),
        *_running(model),
    ]
    return "\n\n".join(parts) + "\n"


def _verdict(record: Mapping[str, Any], splits: Splits, measures: Measures) -> Iterator[str]:
    tests = {name: own for name, own in measures.results.items() if name in splits.tests}
    found = record.get("validation_flags"), measures.hatecheck
    verdict, concerns = judge("This model", tests, *found, splits.hate_classes)
    yield f"**{verdict}**"
    if concerns:
        yield "\n".join(f"- {escaped(concern.reason)}" for concern in concerns)


def _data(
    model: Description, record: Mapping[str, Any], splits: Splits, credit: Sequence[str]
) -> Iterator[str]:
    yield "## Data and credit"
    if splits.schemes:
        yield from rows_by_source(splits)
    else:
        parts = [part["label"].to_pylist() for part in (splits.training, splits.validation)]
        rows = ([c, *(f"{s.count(n):,}" for s in parts)] for n, c in enumerate(model.classes))
        yield table(["Class", "Training", "Validation"], rows)
    facts = list(credit)
    if record["pseudo_rows"]:
        facts.append(f"It also learnt from {record['pseudo_rows']:,} model-labelled posts.")
    if checkpoint := model.settings.get("checkpoint"):
        folder = project_path(checkpoint)
        name = f"a local checkpoint, {folder.name}" if folder.is_dir() else checkpoint
        facts.append(f"It is fine-tuned from {name}, whose licence also applies.")
    yield from map(escaped, facts)


def _thresholds(model: Description, record: Mapping[str, Any], aim: str) -> Iterator[str]:
    if "hate_threshold" not in record:
        return
    yield "## Thresholds"
    hate = record["hate_threshold"]
    rule = f"A post is flagged when its probability of hate is above {hate:.3f}."
    if "offence_threshold" in record:
        rule = (
            f"The threshold for hate is {hate:.3f}, and the one for offence is "
            f"{record['offence_threshold']:.3f}. {TWO_THRESHOLDS}"
        )
    elif len(model.classes) > 2:
        rule += f" {SHARED_THRESHOLD}"
    yield f"{rule} The threshold for hate was chosen {aim}." if aim else rule


def _scores(measures: Measures, splits: Splits) -> Iterator[str]:
    yield "## Scores"
    titles = {key: metric.title for key, metric in HEADLINES.items()} | {"auc": "AUC"}
    rows = (
        [name, f"{size:,}", *(_ranged(scores.get(key)) for key in titles)]
        for name, size, scores in measures.scores
    )
    yield table(["Set", "Posts", *titles.values()], rows)
    rates = {name: Flags.of(*own).rates() for name, own in measures.results.items()}
    shares = ([name, *map(_share, map(own.get, _RATES))] for name, own in rates.items())
    yield table(["Set", *_RATES.values()], shares)
    yield (
        "Intervals are 95%, and cover the sampling of posts. Scores on validation flatter the "
        "model, whose weights and threshold were chosen there."
    )
    if splits.schemes:
        yield OWN_CLASSES


def _ranged(score: Estimate | None) -> str:
    return "{:.3f} ({:.3f} to {:.3f})".format(score.value, *score.interval) if score else ""


def _share(rate: Mapping[str, float] | None) -> str:
    return "{value:.0%} of {of:,} ({low:.0%} to {high:.0%})".format(**rate) if rate else ""


def _biases(measures: Measures, splits: Splits) -> Iterator[str]:
    yield "## Measured biases"
    as_hate = " as hate" if splits.schemes else ""
    if measures.dialect:
        yield (
            f"The share of {'non-hateful' if splits.schemes else 'harmless'} tweets that are "
            f"flagged{as_hate}, by the dialect that the TwitterAAE model (Blodgett et al. 2016) "
            "finds in their words. Those that it trained on are left out."
        )
        rows = (
            [name, _share(rates.get("african_american")), _share(rates.get("white"))]
            for name, rates in measures.dialect.items()
        )
        yield table(["Set", "Leans African-American", "Leans White"], rows)
    if measures.hatecheck:
        yield "Its accuracy on HateCheck (Röttger et al. 2021). " + (
            "A case that it calls `offensive` counts as passed."
            if splits.schemes
            else "A model of offensiveness is expected to flag profanity that HateCheck calls "
            "non-hateful."
        )
        parts = [measures.hatecheck[part] for part in ("hateful", "non_hateful")]
        parts = [{"all": part["all"], **part["target"]} for part in parts]
        rows = ([target, *(_share(part.get(target)) for part in parts)] for target in parts[0])
        yield table(["Target", f"Hateful cases flagged{as_hate}", "Other cases passed"], rows)
        yield from scope_note(splits.hate_classes)
        yield from hatecheck_caveats(splits)
    for check, name in (("dialect", "Dialect bias"), ("hatecheck", "Bias by target group")):
        if not getattr(measures, check):
            reason = measures.skipped.get(check, "no harmless tweet leans to either dialect")
            yield escaped(f"{name} is not measured: {reason}.")


def _running(model: Description) -> Iterator[str]:
    yield "## Running it"
    yield '```python\nimport longtail\n\nlongtail.load("this/folder").predict(["a raw post"])\n```'
    if not model.model_settings().is_network:
        return
    profile, most = model.settings["profile"], model.settings["max_tokens"]
    scale, offsets = 1.0, [0.0] * len(model.classes)
    if model.calibration:
        scale, offsets = model.calibration.scale, model.calibration.offsets
    tokenise = (
        f"Tokenise with this folder's `tokenizer.json`, up to {most} tokens."
        if "checkpoint" in model.settings
        else "Number its words with `longtail.load(folder).scorer.net.encode`."
    )
    yield "Through `longtail export`, or `transformers` for an encoder, these steps are yours:"
    yield (
        f"1. Normalise each post, as `longtail normalise --profile {profile}` does.\n"
        f"2. {tokenise} Cut a longer post into windows, and keep the most hateful.\n"
        f"3. Calibrate: the probabilities are `softmax({scale} * logits + offsets)`.\n"
        "4. Apply the rule under Thresholds. Where it leaves several classes, take the likeliest."
    )
    rows = zip(model.classes, map(str, offsets), strict=True)
    yield table(["Class, in the logits' order", "Offset"], rows)
    stated = model.stated_thresholds().items()
    yield " ".join(f"In full, `{name}` is {threshold}." for name, threshold in stated)
