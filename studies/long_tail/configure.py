"""Check every setting, and write down what each set, each cell and each stage depends on."""

from pathlib import Path

import yaml

from longtail.core.console import log
from longtail.core.errors import LongtailError, not_allowed
from longtail.core.files import atomic_folder, write_json, write_text
from longtail.core.params import Params
from longtail.datasets.settings import SplitSettings
from longtail.text.vector_sources import read_sources
from longtail.training.recipe import Recipe, TrainSettings, read_recipe
from stages.configure import link_checkpoints, link_data
from stages.stage import run
from studies.settings import (
    AUTHORS,
    ORDER,
    Cell,
    Experiment,
    LongTailStudy,
    link_vectors,
    write_code,
)

_DATA_BLOCKS = ("data", "fetch", "hydrate", "pool")
_SECTIONS = ("study", "seed", *_DATA_BLOCKS, "split", "embed", "model", "train")


def experiment(
    study: LongTailStudy, cell: Cell, recipe: Recipe, split: SplitSettings
) -> Experiment:
    settings = dict(recipe.settings)
    source = study.vectors[0] if cell.variant in (ORDER, AUTHORS) else cell.variant
    if isinstance(settings.get("vectors"), str):
        settings["vectors"] = source
    if cell.variant == ORDER:
        if "word_order" not in settings:
            raise LongtailError(f"study.checks.order: {cell.arch} has no word_order; leave it out")
        settings["word_order"] = "alphabetical"
    # A cell both trains and scores, so the code of both counts.
    recipe = recipe.model_copy(update={"settings": settings})
    return Experiment(recipe=recipe.for_training(), split=split, by_author=cell.variant == AUTHORS)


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

    with atomic_folder(out / "data/inputs") as links, atomic_folder(out / "data/plan") as plan:
        for name in study.sets:
            blocks = {block: params.get(block, dict) for block in _DATA_BLOCKS}
            blocks["data"] |= {"name": name}
            blocks["folds"] = {"count": study.folds, "seed": split.seed}
            write_text(plan / f"sets/{name}.yaml", yaml.safe_dump(blocks))
            (links / "sets" / name).mkdir(parents=True)
            link_data(Params(plan / f"sets/{name}.yaml"), links / "sets" / name)
        for arch, recipe in recipes.items():
            link_checkpoints(links / f"checkpoint-{arch}", recipe)
        for cell in study.cells():
            if cell.variant not in (*sources, ORDER, AUTHORS):
                raise not_allowed("study.vectors", cell.variant, sources)
            planned = experiment(study, cell, recipes[cell.arch], split)
            write_json(plan / f"cells/{cell.name}.json", planned.model_dump(mode="json"))
        profile = link_vectors(params, study.corpus, list(recipes.values()), links, plan)
        write_json(plan / "embed.json", {"profile": profile, "sources": list(sources)})
    write_code(out / "data", "long_tail")


if __name__ == "__main__":
    run(main)
