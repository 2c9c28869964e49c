"""How the settings of a run differ from the paper's."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from longtail.studies.reports import departures_note, describe_vectors
from longtail.studies.settings import Cell, Experiment, LongTailStudy, Pretraining
from longtail.text.vector_sources import DownloadSource

_PAPER_VECTORS = DownloadSource(kind="download", name="word2vec-google-news-300")
_PAPER_EPOCHS = 10


def departures(plan: Path, study: LongTailStudy, cells: Sequence[Cell]) -> str:
    """A note for a table of `cells`."""
    found = [
        "RM is absent, and sets published as IDs hold only the tweets that were found",
        f"{study.folds} folds of the whole set, with twins kept together, not 5 of a 75% part",
        "hashtags are segmented with other word statistics",
    ]
    for cell in cells:
        job = Experiment.model_validate_json((plan / f"cells/{cell.name}.json").read_bytes())
        found += _of_experiment(job)
        for name in job.recipe.model_settings().vector_sources():
            vectors = Pretraining.load(plan / f"sources/{name}.json")
            if vectors.source != _PAPER_VECTORS:
                found.append(f"{name} is {describe_vectors(vectors)}")
    return departures_note(found)


def _of_experiment(job: Experiment) -> Iterator[str]:
    recipe, settings = job.recipe, job.recipe.settings
    yield f"{job.split.validation:.0%} of the training folds validate and are not trained on"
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
