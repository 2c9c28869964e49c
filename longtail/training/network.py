"""Fitting a network with Lightning, resuming from the last validation check."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any

import torch
from pytorch_lightning.utilities import rank_zero_only

from longtail import hardware
from longtail.nets.parts.network import Network, network_type
from longtail.runtime.console import log
from longtail.runtime.errors import LongtailError
from longtail.runtime.fingerprints import files_fingerprint, fingerprint
from longtail.runtime.locations import project_path, resumable_work, work_root
from longtail.text.vector_table import VectorTable
from longtail.training.blocks import Blocks, Rows
from longtail.training.data import Steps, TweetDataModule
from longtail.training.examples import Examples, gold_draws, reader
from longtail.training.launchers import launch
from longtail.training.loss import SourceOffsets
from longtail.training.module import Classifier
from longtail.training.schedule import BatchSchedule
from longtail.training.settings import TrainerSettings, TrainingRecipe
from longtail.training.starting import started_network
from longtail.training.trainer import Processes, run_trainer, seeded


def placement(loop: TrainerSettings) -> tuple[str, str, int]:
    """The device, precision and number of processes that `loop` comes to on this machine."""
    device, precision = hardware.choose(loop.device, loop.precision)
    available = torch.cuda.device_count() if device == "cuda" else 1
    if loop.devices == "auto":
        return device, precision, available
    if device != "cpu" and loop.devices > available:
        raise LongtailError(
            f"train.devices: got {loop.devices}, but train.device {device} offers {available}"
        )
    return device, precision, loop.devices


def checkpoint_folder(
    recipe: TrainingRecipe, inputs: Sequence[Path], purpose: object
) -> AbstractContextManager[Path]:
    """The place for checkpoints, which an interrupted run with the same inputs finds again."""
    assert recipe.loop is not None
    place = placement(recipe.loop)
    checkpoints = map(project_path, recipe.checkpoints())
    key = fingerprint(
        recipe.for_training().model_dump(),
        purpose,
        place,
        launch(place[2])[0],  # the steps of an epoch depend on the number of machines
        [files_fingerprint(path) for path in (*inputs, *filter(Path.is_dir, checkpoints))],
    )
    # Under DDP every process runs this function, and the first owns the folder.
    if rank_zero_only.rank == 0:  # type: ignore[attr-defined]
        return resumable_work("training", key)
    return nullcontext(work_root() / "training" / key)


def fit(
    recipe: TrainingRecipe,
    classes: Sequence[str],
    vectors: Mapping[str, VectorTable],
    gold: Examples,
    pseudo: Iterable[Examples],
    validation: Examples,
    work: Path,
) -> tuple[Network, dict[str, Any]] | None:
    """The network at its kept check and the run's record; None in DDP's other processes."""
    assert recipe.loop is not None
    settings, loop = recipe.model_settings(), recipe.loop
    device, precision, devices = placement(loop)
    machines, launcher = launch(devices)
    processes = machines * devices
    with seeded(recipe.seed, device):
        if recipe.start:
            net = started_network(recipe.arch, settings, recipe.start, classes, gold.hate).train()
        else:
            net = network_type(recipe.arch).create(settings, classes, vectors).train()
        read = reader(settings) if recipe.long_posts == "windows" else None
        blocks = Blocks.encode(net, pseudo, work / "tokens", read)
        gold_rows, pseudo_rows = len(gold.texts), blocks.rows
        schedule = BatchSchedule(
            gold_rows=gold_rows,
            pseudo_rows=pseudo_rows,
            gold_draws=gold_draws(gold_rows, pseudo_rows, recipe.mix),
            batch_size=settings.batch_size,
            processes=processes,
            checks_per_epoch=loop.checks_per_epoch,
            seed=recipe.seed,
        )
        offsets = None
        if recipe.source_offsets and gold.by_source:
            offsets = SourceOffsets(gold.by_source.sources, len(classes))
        module = Classifier(net, settings, schedule, loop, validation, offsets)
        steps = Steps(schedule, Rows.encode(net, gold, read), blocks)
        data = TweetDataModule(steps, Rows.encode(net, validation, read))
        if rank_zero_only.rank == 0:  # type: ignore[attr-defined]
            rows = gold_rows + pseudo_rows
            log.info("%s: %d tweets, on %s in %s", recipe.arch, rows, device, precision)
        place = Processes(device, precision, devices, machines, launcher)
        try:
            if not run_trainer(module, data, place, work / "last.ckpt"):
                return None
        except torch.OutOfMemoryError:
            raise _out_of_memory_error(recipe, device) from None
    net.load_state_dict(module.kept_weights)
    best = module.curve[module.kept_check]
    return net, {
        "device": device,
        "device_model": hardware.device_model(device),
        "processes": processes,
        "precision": precision,
        "gold_rows": gold_rows,
        "pseudo_rows": pseudo_rows,
        "best_epoch": best["epoch"],
        "validation_macro_f1": best["validation_macro_f1"],
        "curve": module.curve,
    }


def _out_of_memory_error(recipe: TrainingRecipe, device: str) -> LongtailError:
    size = recipe.settings["batch_size"]
    key = "student.settings.batch_size" if recipe.mix else "train.batch_size"
    smaller = f"set {key} to {size // 2}, " if size > 1 else ""
    return LongtailError(
        f"{device} ran out of memory in training, with {size} posts in a batch; {smaller}lower "
        f"model.{recipe.arch}.max_tokens, or stop other programs that use the device"
    )
