"""Fitting a network with Lightning, resuming from the last validation check."""

import logging
import warnings
from collections.abc import Iterable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any

import torch
from pytorch_lightning import Callback, Trainer
from pytorch_lightning.utilities import rank_zero_only
from pytorch_lightning.utilities.exceptions import SIGTERMException
from pytorch_lightning.utilities.warnings import PossibleUserWarning

from longtail import hardware
from longtail.nets.parts.network import Network, network_type
from longtail.runtime.console import log, progress
from longtail.runtime.errors import LongtailError
from longtail.runtime.fingerprints import files_fingerprint, fingerprint
from longtail.runtime.locations import cache_folder, project_path, resumable_work
from longtail.runtime.processor import keep_freed_memory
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

_LIGHTNING_PRECISION: dict[str, Any] = {"fp32": "32-true", "bf16": "bf16-mixed", "fp16": "16-mixed"}


class _ProgressAndCheckpoints(Callback):
    """Shows progress on stderr, and saves a checkpoint after each check."""

    def __init__(self, checkpoint: Path) -> None:
        self.checkpoint = checkpoint

    def on_train_start(self, trainer: Trainer, module: Any) -> None:
        if trainer.is_global_zero:
            if trainer.global_step:
                log.info("resuming at step %d of %d", trainer.global_step, module.total_steps)
            self.bar = progress("training", "steps", module.total_steps, trainer.global_step)

    def on_train_batch_end(self, trainer: Trainer, *_: Any, **__: Any) -> None:
        if trainer.is_global_zero:
            self.bar.update()

    def on_train_epoch_end(self, trainer: Trainer, module: Any) -> None:
        trainer.save_checkpoint(self.checkpoint)  # Lightning writes it atomically
        if trainer.is_global_zero:
            log.info(
                "epoch %(epoch).2f: training loss %(training_loss).4f, validation loss "
                "%(validation_loss).4f, macro F1 %(validation_macro_f1).4f",
                module.curve[-1],
            )

    def on_train_end(self, trainer: Trainer, module: Any) -> None:
        if trainer.is_global_zero:
            self.bar.close()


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
    return nullcontext(cache_folder() / "training" / key)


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
    torch.manual_seed(recipe.seed)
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
    keep_freed_memory()
    checkpoint = work / "last.ckpt"

    for name in ("pytorch_lightning", "lightning_fabric"):
        logging.getLogger(name).setLevel(logging.WARNING)
    # Deterministic mode would also fill every new tensor, which only slows a correct program.
    torch.utils.deterministic.fill_uninitialized_memory = False  # type: ignore[attr-defined]
    accelerator, _, index = device.partition(":")
    with warnings.catch_warnings():
        # Its advice on loader workers and on resuming does not fit batches cut from memory.
        warnings.simplefilter("ignore", PossibleUserWarning)
        warnings.filterwarnings("ignore", category=FutureWarning, module="pytorch_lightning")
        trainer = Trainer(
            accelerator=accelerator,
            devices=[int(index)] if index else devices,
            num_nodes=machines,
            plugins=[launcher],
            strategy="ddp" if processes > 1 else "auto",
            precision=_LIGHTNING_PRECISION[precision],
            max_epochs=settings.epochs * schedule.rounds_per_epoch,
            reload_dataloaders_every_n_epochs=1,
            use_distributed_sampler=False,
            deterministic=True,
            num_sanity_val_steps=0,
            callbacks=[_ProgressAndCheckpoints(checkpoint)],
            logger=False,
            enable_checkpointing=False,
            enable_progress_bar=False,
            enable_model_summary=False,
        )
        if trainer.is_global_zero:
            rows = gold_rows + pseudo_rows
            log.info("%s: %d tweets, on %s in %s", recipe.arch, rows, device, precision)
        try:
            trainer.fit(
                module,
                data,
                ckpt_path=checkpoint if checkpoint.exists() else None,
                weights_only=True,
            )
        except SIGTERMException:  # Lightning's own exit status for it is 0, as if all were done
            log.error("stopped; run the same command to resume")
            raise SystemExit(143) from None
    if not trainer.is_global_zero:
        return None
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
