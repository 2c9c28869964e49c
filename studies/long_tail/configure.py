"""Check every setting before any long work, and link to the inputs that they name."""

from pathlib import Path

from longtail.core.console import log
from longtail.core.errors import LongtailError, not_allowed
from longtail.core.files import atomic_folder
from longtail.core.params import Params
from longtail.datasets.settings import SplitSettings
from longtail.text.vector_sources import read_sources
from longtail.training.recipe import TrainSettings, read_recipe
from stages.configure import link_checkpoints, link_data
from stages.stage import run
from studies.long_tail.settings import AUTHORS, ORDER, LongTailStudy, cell_recipe
from studies.settings import link_vectors

_SECTIONS = (
    "study",
    "seed",
    "data",
    "fetch",
    "hydrate",
    "pool",
    "split",
    "embed",
    "model",
    "train",
)


def main(params: Params, out: Path) -> None:
    params.allow_only("", _SECTIONS)
    params.allow_only("embed", ["sources"])
    study, split = params.get("study", LongTailStudy), params.get("split", SplitSettings)
    if split.draw_test or split.by_author or split.validation_from or split.test_from:
        raise LongtailError("split: this study draws folds; set only seed and validation there")
    train = params.get("train", TrainSettings)
    if train.devices != 1:
        raise LongtailError("train.devices must be 1; to use more, run several cells at once")
    if train.calibrate or train.threshold != "even":
        log.warning(
            "warning: train.calibrate and train.threshold have no effect, because this study "
            "always takes the likeliest class."
        )
    sources = read_sources(params)
    recipes = {arch: read_recipe(params, arch) for arch in study.architectures}
    if any(len(r.model_settings().vector_sources()) > 1 for r in recipes.values()):
        raise LongtailError(
            "study.architectures: a cell has one vector source; leave out dme, cdme"
        )
    for cell in study.cells():
        if cell.variant not in (*sources, ORDER, AUTHORS):
            raise not_allowed("study.vectors", cell.variant, sources)
        cell_recipe(params, cell)

    with atomic_folder(out / "data/inputs") as links:
        for name in study.sets:
            params.set("data.name", name)
            (links / "sets" / name).mkdir(parents=True)
            link_data(params, links / "sets" / name)
        for arch, recipe in recipes.items():
            link_checkpoints(links / f"checkpoint-{arch}", recipe)
        link_vectors(params, list(recipes.values()), links / "vectors")


if __name__ == "__main__":
    run(main)
