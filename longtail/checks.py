"""Warnings about settings that have no effect, or that suit only English."""

from collections.abc import Iterator, Mapping, Sequence

from longtail.core.hub import SMALL_ENCODER, without_revision
from longtail.core.labels import COMBINED
from longtail.core.params import Params, Settings
from longtail.datasets.catalogue import DATA_SETS
from longtail.datasets.downloads import FetchSettings
from longtail.datasets.hydration.settings import HydrateSettings
from longtail.datasets.settings import DataSettings, PoolSettings, SplitSettings
from longtail.datasets.unused import unused_warnings
from longtail.evaluation.behaviour.probes import BehaviourSettings
from longtail.evaluation.behaviour.transfer import in_entry
from longtail.labeller.settings import ENGINES, LabellingSettings
from longtail.text.language import ENGLISH
from longtail.text.vector_sources import EmbedSettings, read_sources
from longtail.training.recipe import (
    NETWORK_OVERRIDES,
    Recipe,
    StudentSettings,
    TrainerSettings,
    TrainSettings,
)

# Finding the settings that were changed, but that nothing in this run will read.
#
# They get a warning and not an error, since `dvc exp run -S model.arch=linear` must work whatever
# else params.yaml says.

# The values that params.yaml ships with, where they are not null. A test keeps the two in step.
_AUTO = {"device": "auto", "precision": "auto"}
_SHIPPED: dict[str, dict[str, object]] = {
    "train": _AUTO
    | {"class_weights": "balanced", "checks_per_epoch": 2, "patience": 2}
    | {"keep": "best", "devices": "auto", "source_offsets": True, "shared_classes": "whole"}
    | {"flag_rate": 0.01, "precision_at_prevalence": 0.5},
    "student": {"settings": {}, "min_confidence": 0.0} | {"labels": "soft", "gold_share": 0.5},
    "pseudo_label": _AUTO
    | {"engine": "exact", "agreement": 0.99, "class_agreement": 0.95, "check_sample": "auto"}
    | {
        "fit_sample": "auto",
        "small_encoder": SMALL_ENCODER,
    }
    | {"executor": "local", "address": "local", "workers": "auto"},
    "behaviour": {"dialect_tweets": 400, "evasion_tweets": 300, "transfer_tweets": 1500}
    | {"dressing_posts": 300, "everyday_tweets": 5000},
}


def unused_settings(params: Params, recipes: Mapping[str, Recipe]) -> Iterator[str]:
    """A sentence for each, which starts with its key."""
    data, split = params.get("data", DataSettings), params.get("split", SplitSettings)
    pool, behaviour = params.get("pool", PoolSettings), params.get("behaviour", BehaviourSettings)
    yield from data.unused(split.by_date)
    yield from params.get("fetch", FetchSettings).unused()
    yield from params.get("hydrate", HydrateSettings).unused(data, pool, behaviour.transfer)
    yield from split.unused(data)
    yield from pool.unused(data.name)
    sources = {name for r in recipes.values() for name in r.model_settings().vector_sources()}
    yield from params.get("embed", EmbedSettings).unused(sources)
    train, student = params.get("train", TrainSettings), params.get("student", StudentSettings)
    labelling = params.get("pseudo_label", LabellingSettings)
    if pool.resolved(data.name).name == "none" or not student.train:
        models = [recipes["teacher"]]
        reason = "pool.name is none" if student.train else "student.train is false"
        of_student, of_labelling = _all(student, reason), _all(labelling, reason)
        del of_student["train"]
    else:
        models = [recipes["teacher"], recipes["student"]]
        of_student, of_labelling = _of_student(recipes["student"]), _of_labelling(labelling)
    for block, settings, reasons in (
        ("train", train, _of_train(train, models) | _of_aims(train, data)),
        ("student", student, of_student),
        ("pseudo_label", labelling, of_labelling),
        ("behaviour", behaviour, _of_behaviour(behaviour, data.language)),
    ):
        yield from unused_warnings(block, settings, reasons, _SHIPPED)
    for name, own in behaviour.own_sets().items():
        yield from (in_entry(name, sentence) for sentence in own.unused(split_by_date=False))


def _all(settings: Settings, reason: str) -> dict[str, str]:
    return {key: reason for key, _ in settings}


def _of_aims(train: TrainSettings, data: DataSettings) -> dict[str, str]:
    aims = {"flag_rate", "precision_at_prevalence"} - {train.threshold}
    reasons = {key: f"train.threshold is not {key}" for key in sorted(aims)}
    if data.name != COMBINED:
        for key in ("source_offsets", "shared_classes"):
            reasons[key] = f"data.name is not {COMBINED}"
    return reasons


def _of_train(train: TrainSettings, models: Sequence[Recipe]) -> dict[str, str]:
    if networks := [recipe for recipe in models if recipe.loop]:
        reasons = {
            key: "the student block sets it for the only network"
            for key in NETWORK_OVERRIDES
            if all(recipe.settings[key] != getattr(train, key) for recipe in networks)
        }
    else:
        keys = (*NETWORK_OVERRIDES, *TrainerSettings.model_fields)
        reasons = dict.fromkeys(keys, "it is for networks, and this run trains none")
    if all(recipe.class_weights != train.class_weights for recipe in models):
        reasons["class_weights"] = f"model.{models[0].arch}.class_weights is set and replaces it"
    return reasons


def _of_student(recipe: Recipe) -> dict[str, str]:
    return {} if recipe.loop else {"epochs": f"{recipe.arch} does not train in epochs"}


def _of_labelling(settings: LabellingSettings) -> dict[str, str]:
    keys = {key for engine in ENGINES.values() for key in engine.deciding_settings}
    reason = f"the engine {settings.engine} does not read it"
    return dict.fromkeys(keys - settings.outcome().keys(), reason)


def _of_behaviour(settings: BehaviourSettings, language: str) -> dict[str, str]:
    on = {test: getattr(settings, test) for test in ("dialect", "evasion", "dressing", "everyday")}
    on["transfer"] = any(settings.transfer.values())
    keys = {test: f"{test}_tweets" for test in on} | {"dressing": "dressing_posts"}
    reasons = {keys[test]: f"behaviour.{test} turns that test off" for test in on if not on[test]}
    if language == ENGLISH:
        return reasons
    skipped = [keys[test] for test in on if test != "transfer" or not settings.own_sets()]
    return dict.fromkeys(skipped, f"that test is only for English, and not {language}") | reasons


# The checkpoints that params.yaml ships with, and other common ones, without their owners' names.
_ENGLISH_CHECKPOINTS = {
    *("all-MiniLM-L6-v2", "all-MiniLM-L12-v2", "bert-base-uncased", "bert-base-cased"),
    *("bert-large-uncased", "distilbert-base-uncased", "roberta-base", "roberta-large"),
    *("bertweet-base", "twitter-roberta-base", "deberta-v3-base", "hateBERT"),
}
_ENGLISH_PROFILES = {
    "long_tail": "corrects and splits words as English ones",
    "offenseval": "turns emoji into English words",
    "plain": "turns emoji into English words",
}
_ENCODER = (
    "is an English encoder; choose one for that language, or a multilingual one such as "
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
)


def language_warnings(params: Params, recipes: Mapping[str, Recipe]) -> list[str]:
    """A sentence for each such setting that this run reads."""
    data = params.get("data", DataSettings)
    if data.language == ENGLISH:
        return []
    faults = [*_of_data(data), *_of_model(params, recipes["baseline"], "model")]
    faults += _of_model(params, recipes["teacher"], "model")
    pool = params.get("pool", PoolSettings).resolved(data.name).name
    if pool not in ("custom", "none"):
        faults.append(
            f"the {pool} pool is English; set pool.name to none, or to custom with your own posts "
            "in pool.path"
        )
    if pool != "none" and params.get("student.train", bool):
        faults += _of_model(params, recipes["student"], "student")
        encoder = params.get("pseudo_label", LabellingSettings).outcome().get("small_encoder")
        if _is_english(encoder):
            faults.append(f"pseudo_label.small_encoder {_ENCODER}")
    return [f"data.language is {data.language}, but {fault}." for fault in dict.fromkeys(faults)]


def _is_english(checkpoint: object) -> bool:
    return without_revision(str(checkpoint)).rpartition("/")[2] in _ENGLISH_CHECKPOINTS


def _of_data(data: DataSettings) -> Iterator[str]:
    if data.name in DATA_SETS:
        yield f"data.name is {data.name}, an English set; set data.language to {ENGLISH}"
    elif data.name == COMBINED and (public := [n for n in data.sources if n in DATA_SETS]):
        yield f"data.sources has the English sets {', '.join(public)}; set each to null"


def _of_model(params: Params, recipe: Recipe, block: str) -> Iterator[str]:
    own = params.get("student.settings", dict) if block == "student" else {}

    def key(name: str) -> str:
        return f"student.settings.{name}" if name in own else f"model.{recipe.arch}.{name}"

    settings = recipe.settings
    if effect := _ENGLISH_PROFILES.get(settings["profile"]):
        yield f"{key('profile')} is {settings['profile']}, which {effect}; choose light or robust"
    if _is_english(settings.get("checkpoint")):
        yield f"{key('checkpoint')} {_ENCODER}"
    if settings.get("drop_stop_words"):
        yield f"{key('drop_stop_words')} drops English words; set it to false"
    if "tag_ngrams" in settings:
        yield f"{recipe.arch} reads English parts of speech and sentiment; choose linear instead"
    for name in recipe.model_settings().vector_sources():
        source = read_sources(params)[name]
        if _is_english(getattr(source, "checkpoint", None)):
            yield f"embed.sources.{name} has English vectors; set {key('vectors')} to fasttext"
