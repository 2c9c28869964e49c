"""Functions of earlier releases that today's pipeline does not call."""

import os
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

from longtail.projects.record import check_release
from longtail.runtime.outputs import atomic_folder

if TYPE_CHECKING:
    from longtail.corpora.splits import Splits
    from longtail.training.settings import Recipe

LIBRARY_LINK = "data/library/longtail"


def link_library() -> None:
    """Give the dvc.yaml of a project made by release 0.1 its path to the installed package."""
    with atomic_folder(Path(LIBRARY_LINK).parent) as folder:
        (folder / Path(LIBRARY_LINK).name).symlink_to(Path(__file__).parents[1].resolve())


def check_library_link() -> None:
    """Every stage script of a project made by release 0.1 calls this first.

    Those scripts still run. But their dvc.yaml lists source files that have moved, so under DVC
    they would stop halfway, or keep stale results.
    """
    if "DVC_STAGE" in os.environ:
        check_release(Path())


def save_model(
    target: Path,
    recipe: "Recipe",
    splits: "Splits",
    pool: Path | None,
    bias_probes: Path | None,
    fitted: Any,
    record: dict[str, Any],
) -> None:
    """Write a model folder from what `fit_model` gave."""
    from longtail.packaging.model_folder import package_model
    from longtail.training.weights import save_weights

    with TemporaryDirectory() as scratch:
        weights = Path(scratch, "weights")
        save_weights(weights, recipe, splits, pool, fitted, record)
        package_model(recipe, splits, weights, target, probes=bias_probes, device=record["device"])
