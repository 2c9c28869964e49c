"""From a recipe and normalised tweets to a model folder."""

from collections.abc import Iterable
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from longtail import architectures
from longtail.corpora.splits import Splits
from longtail.runtime.console import log
from longtail.runtime.fingerprints import code_fingerprint, files_fingerprint, fingerprint
from longtail.runtime.locations import cache_folder, project_path, resumable_work
from longtail.runtime.outputs import whole_folder, write_json
from longtail.scoring.folder import TRAINING_RECORD, Description
from longtail.text.normalising.profiles import save_normaliser
from longtail.text.vector_table import VectorTable
from longtail.training.examples import Examples, gold_examples, pseudo_examples
from longtail.training.settings import Recipe


def train_model(
    recipe: Recipe,
    normalised: Path,
    target: Path,
    *,
    vectors: Path | None = None,
    pseudo_labels: Path | None = None,
) -> None:
    """Train on the `normalised` splits, and on `pseudo_labels` if the recipe is a student's.

    `vectors` holds a folder for each vector source of the architecture.
    """
    settings = recipe.model_settings()
    splits = Splits.load(normalised)
    gold, validation = (
        gold_examples(
            table[settings.profile].to_pylist(),
            table["label"].to_numpy(),
            len(splits.classes),
            recipe.class_weights,
        )
        for table in (splits.training, splits.validation)
    )
    pseudo: Iterable[Examples] = []
    if recipe.mix and pseudo_labels:
        pseudo = pseudo_examples(pseudo_labels, splits.classes, settings.profile, recipe.mix)

    if recipe.arch == architectures.LINEAR:
        from longtail.training.linear import fit_linear

        _save(target, recipe, splits, *fit_linear(recipe, gold, pseudo, validation))
        return

    from pytorch_lightning.utilities import rank_zero_only

    from longtail.training.network import fit_network, placement

    assert recipe.loop is not None
    local_checkpoints = filter(Path.is_dir, map(project_path, settings.checkpoints()))
    inputs = filter(None, [normalised, vectors, pseudo_labels, *local_checkpoints])
    key = fingerprint(
        recipe.model_dump(),
        placement(recipe.loop),
        code_fingerprint(__name__),
        [files_fingerprint(path) for path in inputs],
    )
    sources = settings.vector_sources()
    tables = {name: VectorTable.load(vectors / name) for name in sources} if vectors else {}
    # Under DDP every process runs this function, and the first owns the folder.
    leader = rank_zero_only.rank == 0  # type: ignore[attr-defined]
    with (
        resumable_work("training", key)
        if leader
        else nullcontext(cache_folder() / "training" / key)
    ) as work:
        fitted = fit_network(recipe, splits.classes, tables, gold, pseudo, validation, work)
        if fitted:
            _save(target, recipe, splits, *fitted)


def _save(target: Path, recipe: Recipe, splits: Splits, model: Any, record: dict[str, Any]) -> None:
    with whole_folder(target) as folder:
        model.save(folder)
        save_normaliser(recipe.settings["profile"], folder)
        Description(
            arch=recipe.arch,
            settings=recipe.settings,
            classes=splits.classes,
            hate_classes=splits.hate_classes,
            thresholds=[1 / len(splits.classes)] * len(splits.classes),
        ).save(folder)
        write_json(folder / TRAINING_RECORD, {"arch": recipe.arch, **record})
    log.info("saved %s: validation macro F1 %.4f", target, record["validation_macro_f1"])
