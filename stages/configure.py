"""Check every setting before any long work, and link to the inputs that they name."""

import shutil
from collections.abc import Iterable
from pathlib import Path

from longtail.checks import ignored_settings, language_warnings
from longtail.core import hardware
from longtail.core.console import log
from longtail.core.errors import LongtailError
from longtail.core.files import atomic_folder, write_json, write_text
from longtail.core.params import Params, Seed
from longtail.core.paths import link_inputs, project_path
from longtail.datasets.downloads import FetchSettings
from longtail.datasets.hydration.settings import HydrateSettings, may_need_text, mirrored_archives
from longtail.datasets.hydration.store import withdrawals_marker
from longtail.datasets.pool import check_traffic
from longtail.datasets.settings import DataSettings, PoolSettings, SplitSettings
from longtail.evaluation.behaviour.probes import BehaviourSettings
from longtail.evaluation.behaviour.transfer import load_own
from longtail.evaluation.metrics import EvaluateSettings
from longtail.labeller.settings import LabellingSettings
from longtail.models.folder import read_description
from longtail.models.registry import ScoringSettings
from longtail.text.vector_sources import TransformerSource
from longtail.training.recipe import Recipe, read_recipes, vector_request
from stages.stage import CHECKED_PARAMS, run

SECTIONS = (
    *("seed", "data", "fetch", "hydrate", "split", "pool", "embed", "model", "train"),
    *("pseudo_label", "student", "predict"),
)


def link_data(params: Params, links: Path, other_sets: Iterable[str] = ()) -> None:
    """Check the blocks that describe the data, and link to the user's files that they name.

    `other_sets` are further sets that the run reads, which may need archives too.
    """
    data = params.get("data", DataSettings)
    data.check_trainable()
    mirrored = mirrored_archives(params.get("fetch", FetchSettings))
    archives = [project_path(path) for path in params.get("hydrate", HydrateSettings).archives]
    pool = params.get("pool", PoolSettings).resolved(data.name)
    hydrates = data.may_need_hydration or pool.own_paths() or may_need_text(other_sets)
    link_inputs(links / "archives", archives if hydrates else [])
    link_inputs(links / "mirrored_archives", mirrored if hydrates else [])
    # A copy, since a link into the user's cache would break when that is cleared.
    withdrawn = withdrawals_marker().read_text(encoding="utf-8") if hydrates else "none\n"
    write_text(links / "withdrawals", withdrawn)
    for part, paths in data.own_paths().items():
        link_inputs(links / part, paths)
    link_inputs(links / "pool", pool.own_paths())


def link_transfer_sets(params: Params, link: Path) -> None:
    """Link to the user's transfer sets, and read them, so that a fault shows before training."""
    sets = params.get("behaviour", BehaviourSettings).own_sets()
    for name, settings in sets.items():
        fetch = params.get("fetch", FetchSettings)
        load_own(name, settings, params.get("hydrate", HydrateSettings).sources(fetch))
    parts = (paths for settings in sets.values() for paths in settings.own_paths().values())
    link_inputs(link, [path for paths in parts for path in paths])


def read_split(params: Params) -> SplitSettings:
    split = params.get("split", SplitSettings)
    split.check_against(params.get("data", DataSettings))
    return split


def link_checkpoints(link: Path, *recipes: Recipe) -> None:
    names = [name for recipe in recipes for name in recipe.checkpoints()]
    _link_folders(link, names)
    _write_hub_names(link, names)


def _link_vectors(params: Params, link: Path, *recipes: Recipe) -> None:
    requests = [vector_request(params, recipe) for recipe in recipes]
    link_inputs(link, list(dict.fromkeys(path for each in requests for path in each.own_paths())))
    sources = (source for each in requests for source in each.sources.values())
    _write_hub_names(link, [s.checkpoint for s in sources if isinstance(s, TransformerSource)])


def _write_hub_names(link: Path, checkpoints: Iterable[str]) -> None:
    """Recipes pin each name to a commit, so a new commit behind it changes this file."""
    names = sorted({name for name in checkpoints if not project_path(name).is_dir()})
    write_text(link.with_name(f"{link.name}.hub"), "\n".join(names or ["none"]) + "\n")


def link_engine_checkpoints(params: Params, links: Path) -> None:
    name = params.get("pseudo_label", LabellingSettings).outcome().get("small_encoder")
    _link_folders(links / "engine", [str(name)] if name else [])


def _link_folders(link: Path, checkpoints: Iterable[str]) -> None:
    link_inputs(link, [path for path in map(project_path, checkpoints) if path.is_dir()])


def check_scoring(params: Params, teachers: Iterable[str]) -> None:
    """Check the `predict` block, and `pseudo_label` for each architecture that may teach."""
    scoring = params.get("predict", ScoringSettings)
    hardware.choose(scoring.device, scoring.precision)
    for arch in teachers:
        params.get("pseudo_label", LabellingSettings).check(arch)


def main(params: Params, out: Path) -> None:
    params.allow_only("", [*SECTIONS, "seeds", "evaluate", "behaviour"])
    params.get("seeds", list[Seed])
    transfer = params.get("behaviour", BehaviourSettings).transfer
    reference = params.get("evaluate", EvaluateSettings).own_paths()
    for path in reference:
        read_description(path)
        if path.resolve().is_relative_to(project_path("models").resolve()):
            raise LongtailError(f"evaluate.reference: this run replaces {path}; copy it elsewhere")
    read_split(params)
    check_traffic(params)
    recipes = read_recipes(params)
    check_scoring(params, [recipes["teacher"].arch])
    hardware.warn_of_unused_gpu(*(r.loop.device for r in recipes.values() if r.loop))

    with atomic_folder(out / "data/inputs") as links:
        link_data(params, links, [name for name, entry in transfer.items() if entry])
        link_transfer_sets(params, links / "transfer")
        link_engine_checkpoints(params, links)
        link_inputs(links / "reference", reference)
        start = recipes["teacher"].start
        link_inputs(links / "start", [project_path(start.folder)] if start else [])
        _link_vectors(params, links / "vectors", recipes["teacher"], recipes["student"])
        for role in ("teacher", "student"):
            link_checkpoints(links / role, recipes[role])
        write_json(links / "student.json", params.get(f"model.{recipes['student'].arch}", dict))
        write_text(links / "checked", "The first stage depends on this, and so waits for it.\n")
        shutil.copyfile(params.path, links / CHECKED_PARAMS)
    for sentence in (*ignored_settings(params), *language_warnings(params, recipes)):
        log.warning("warning: %s", sentence)


if __name__ == "__main__":
    run(main, configuring=True)
