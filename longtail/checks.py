"""Warnings about settings that are valid, but would give a result that the user does not expect.

They are not errors, since `dvc exp run -S data.name=olid` must work whatever else params.yaml says.
"""

from collections.abc import Iterator, Mapping

from longtail.core.hub import without_revision
from longtail.core.labels import COMBINED
from longtail.core.params import Params
from longtail.datasets.annotations import grouped
from longtail.datasets.catalogue import DATA_SETS
from longtail.datasets.settings import DataSettings, PoolSettings, SplitSettings
from longtail.labeller.settings import LabellingSettings
from longtail.models.folder import EARLIER_VALUES
from longtail.text.language import ENGLISH, language_names
from longtail.text.vector_sources import read_sources
from longtail.training.recipe import Recipe, TrainSettings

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
_ENCODER_FAULT = (
    "is an English encoder; choose one for that language, or a multilingual one such as "
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
)


def ignored_settings(params: Params) -> list[str]:
    """A sentence for each that seems to choose the rows, labels or threshold, and does not."""
    data, train = params.get("data", DataSettings), params.get("train", TrainSettings)
    reasons = {}
    if data.name == COMBINED:
        for key in ("label_map", "hate_classes", "keep_both"):
            if getattr(data, key):
                reasons[f"data.{key}"] = "each of data.sources has its own classes"
    else:
        for name, source in data.sources.items():
            if source.path:
                reasons[f"data.sources.{name}"] = f"data.name is {data.name}, and not {COMBINED}"
    if data.date_column and not params.get("split", SplitSettings).by_date:
        reasons["data.date_column"] = "neither split.validation_from nor split.test_from is set"
    for aim in ("flag_rate", "precision_at_prevalence"):
        if train.threshold != aim and getattr(train, aim) != EARLIER_VALUES[f"train.{aim}"]:
            reasons[f"train.{aim}"] = f"train.threshold is not {aim}"
    return [f"{key} has no effect, because {reason}." for key, reason in reasons.items()]


def language_warnings(params: Params, recipes: Mapping[str, Recipe]) -> list[str]:
    """A sentence for each setting that this run reads, and that suits only English."""
    data = params.get("data", DataSettings)
    faults = [*_other_data(data)]
    if data.language == ENGLISH:
        return [f"data.language is {ENGLISH}, but {fault}." for fault in faults]
    faults += _english_model(params, recipes["baseline"], "model")
    faults += _english_model(params, recipes["teacher"], "model")
    pool = params.get("pool", PoolSettings).resolved(data.name).name
    if pool not in ("custom", "none") and ENGLISH not in data.languages:
        faults.append(
            f"the {pool} pool is English; set pool.name to none, or to custom with your own posts "
            "in pool.path"
        )
    if pool != "none" and params.get("student.train", bool):
        faults += _english_model(params, recipes["student"], "student")
        encoder = params.get("pseudo_label", LabellingSettings).outcome().get("small_encoder")
        if _is_english(encoder):
            faults.append(f"pseudo_label.small_encoder {_ENCODER_FAULT}")
    language = ", ".join(data.languages)
    return [f"data.language is {language}, but {fault}." for fault in dict.fromkeys(faults)]


def _is_english(checkpoint: object) -> bool:
    return without_revision(str(checkpoint)).rpartition("/")[2] in _ENGLISH_CHECKPOINTS


def _other_data(data: DataSettings) -> Iterator[str]:
    """The public sets that it trains on, and that are in none of its languages."""
    public = [name for name in data.training_sources() if name in DATA_SETS]
    for code, names in grouped(public, lambda name: DATA_SETS[name].language).items():
        if code in data.languages:
            continue
        language = language_names([code])
        if data.is_combined:
            yield f"data.sources has the {language} sets {', '.join(names)}; set each to null"
        else:
            yield f"data.name is {data.name}, which is {language}; set data.language to {code}"


def _english_model(params: Params, recipe: Recipe, block: str) -> Iterator[str]:
    overrides = params.get("student.settings", dict) if block == "student" else {}

    def key(name: str) -> str:
        return f"student.settings.{name}" if name in overrides else f"model.{recipe.arch}.{name}"

    settings = recipe.settings
    # Emoji's English names are sound in any post, for a model that also reads English.
    understood = (
        settings["profile"] == "plain" and ENGLISH in params.get("data", DataSettings).languages
    )
    if not understood and (effect := _ENGLISH_PROFILES.get(settings["profile"])):
        yield f"{key('profile')} is {settings['profile']}, which {effect}; choose light or robust"
    if _is_english(settings.get("checkpoint")):
        yield f"{key('checkpoint')} {_ENCODER_FAULT}"
    if settings.get("drop_stop_words"):
        yield f"{key('drop_stop_words')} drops English words; set it to false"
    if "tag_ngrams" in settings:
        yield f"{recipe.arch} reads English parts of speech and sentiment; choose linear instead"
    for name in recipe.model_settings().vector_sources():
        source = read_sources(params)[name]
        if _is_english(getattr(source, "checkpoint", None)):
            yield f"embed.sources.{name} has English vectors; set {key('vectors')} to fasttext"
