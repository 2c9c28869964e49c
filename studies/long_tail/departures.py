"""How a run differs from the paper, worked out from its settings, for the note below a table."""

from collections.abc import Iterator, Mapping, Sequence

from longtail.core.params import Params
from longtail.datasets.settings import SplitSettings
from longtail.text.vector_sources import DownloadSource
from longtail.training.recipe import TrainingRecipe
from studies.long_tail.settings import Cell, cell_recipe
from studies.reports import departures_note, describe_vectors
from studies.settings import pretrainings

_PAPER_VECTORS = DownloadSource(kind="download", name="word2vec-google-news-300")
_PAPER_EPOCHS = 10
_LOOP = {"batch_size": 100, "learning_rate": 1e-3, "weight_decay": 0, "warmup": None}
_CNN = _LOOP | {
    "max_tokens": 100,
    "windows": [2, 3, 4],
    "filters": 100,
    "pool_size": 4,
    "dropout": 0.2,
}
# The settings that the paper or its code gives, and that have no sentence of their own below.
_PAPER_SETTINGS: dict[str, Mapping[str, object]] = {
    "cnn": _CNN,
    "cnn_gru": _CNN | {"hidden_width": 100},
    "cnn_scnn": _CNN | {"skips": [[1, 3], [1, 4], [2, 4]]},
    "hybrid_cnn": _LOOP | {"max_tokens": 100, "windows": [1, 2, 3]},
    "svm": {"word_ngrams": [1, 3], "tag_ngrams": [1, 3], "c": 0.01},
}


def departures(params: Params, cells: Sequence[Cell]) -> str:
    """A note for a table of `cells`."""
    folds, split = params.get("study.folds", int), params.get("split", SplitSettings)
    sources = pretrainings(params)
    differences = [
        "RM is absent, and sets published as IDs hold only the tweets that were found",
        f"{folds} folds of the whole set, with near-duplicates kept together, not 5 of a 75% part",
        "hashtags are segmented with other word statistics",
        f"{split.validation:.0%} of the training folds validate and are not trained on",
    ]
    for cell in cells:
        recipe = cell_recipe(params, cell)
        differences += _of_recipe(recipe)
        if params.get("data.keep_both", bool):
            differences.append("the class both is kept")
        for name in recipe.vector_sources():
            if sources[name].source != _PAPER_VECTORS:
                differences.append(f"{name} is {describe_vectors(sources[name])}")
    return departures_note(differences)


def _of_recipe(recipe: TrainingRecipe) -> Iterator[str]:
    settings = recipe.settings
    for key, value in _PAPER_SETTINGS.get(recipe.arch, {}).items():
        if settings[key] != value:
            yield f"{recipe.arch}'s {key} is {settings[key]}, not {value}"
    if settings.get("drop_stop_words") is False:
        yield "stop words are kept"
    if recipe.loop:
        yield "batches hold tweets of similar length, padding is masked and gradients are clipped"
        if recipe.class_weights != "none":
            yield f"networks have {recipe.class_weights} class weights"
        if recipe.loop.patience or recipe.loop.keep == "best":
            yield f"validation chooses the epoch, of at most {settings['epochs']}"
        elif settings["epochs"] != _PAPER_EPOCHS:
            yield f"networks train for {settings['epochs']} epochs, not {_PAPER_EPOCHS}"
    if settings.get("character_windows"):
        yield "hybrid_cnn has its character half, which the authors' code leaves out"
    if recipe.arch == "svm":
        yield "svm tags parts of speech with TextBlob's lexicon, and standardises its counts"
