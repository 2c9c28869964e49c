"""How the settings of a run differ from the paper's."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from longtail.runtime.params import Params
from longtail.studies.reports import departures_note, describe_vectors
from longtail.studies.settings import Cell, Experiment, LongTailStudy, Pretraining
from longtail.text.vector_sources import DownloadSource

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


def departures(plan: Path, study: LongTailStudy, cells: Sequence[Cell]) -> str:
    """A note for a table of `cells`."""
    found = [
        "RM is absent, and sets published as IDs hold only the tweets that were found",
        f"{study.folds} folds of the whole set, with near-duplicates kept together, not 5 of a "
        "75% part",
        "hashtags are segmented with other word statistics",
    ]
    for cell in cells:
        job = Experiment.model_validate_json((plan / f"cells/{cell.name}.json").read_bytes())
        found += _of_experiment(job)
        if Params(plan / f"sets/{cell.set}.yaml").get("data.keep_both", bool):
            found.append("the class both is kept")
        for name in job.recipe.model_settings().vector_sources():
            vectors = Pretraining.load(plan / f"sources/{name}.json")
            if vectors.source != _PAPER_VECTORS:
                found.append(f"{name} is {describe_vectors(vectors)}")
    return departures_note(found)


def _of_experiment(job: Experiment) -> Iterator[str]:
    recipe, settings = job.recipe, job.recipe.settings
    yield f"{job.split.validation:.0%} of the training folds validate and are not trained on"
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
