"""The one training loop: a Lightning trainer, set up for this machine."""

import inspect
import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import torch
from lightning_fabric.plugins.environments import ClusterEnvironment
from pytorch_lightning import Callback, Trainer
from pytorch_lightning.strategies import DDPStrategy
from pytorch_lightning.utilities.exceptions import SIGTERMException
from pytorch_lightning.utilities.warnings import PossibleUserWarning
from torch.nn.parallel import DistributedDataParallel

from longtail.runtime.console import log, progress
from longtail.runtime.processor import keep_freed_memory
from longtail.training.data import TweetDataModule
from longtail.training.module import Classifier

_LIGHTNING_PRECISION: dict[str, Any] = {"fp32": "32-true", "bf16": "bf16-mixed", "fp16": "16-mixed"}


class Processes(NamedTuple):
    """Where a training run's processes are, and who starts them."""

    device: str
    precision: str
    devices: int  # on each machine
    machines: int
    launcher: ClusterEnvironment


class _ProgressAndCheckpoints(Callback):
    """Shows progress on stderr, and saves a checkpoint after each check."""

    def __init__(self, checkpoint: Path | None) -> None:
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
        if not self.checkpoint:
            return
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


def _ddp() -> DDPStrategy:
    """DDP would send every buffer on every step, though none changes and a word table is large."""
    # torch 2.13 renamed the option.
    renamed = "forward_sync_buffers" in inspect.signature(DistributedDataParallel).parameters
    options: dict[str, Any] = {"forward_sync_buffers" if renamed else "broadcast_buffers": False}
    return DDPStrategy(**options)


@contextmanager
def seeded(seed: int, device: str) -> Iterator[None]:
    """Seed torch, and then give the caller back its random state and its choice of kernels."""
    filling: Any = torch.utils.deterministic
    strict = torch.are_deterministic_algorithms_enabled()
    warn_only = torch.is_deterministic_algorithms_warn_only_enabled()
    before = filling.fill_uninitialized_memory, torch.backends.cudnn.benchmark
    # Deterministic mode would also fill every new tensor, which only slows a correct program.
    filling.fill_uninitialized_memory = False
    try:
        with torch.random.fork_rng([] if device == "cpu" else range(torch.cuda.device_count())):
            torch.default_generator.manual_seed(seed)  # each step seeds a GPU's own generator
            yield
    finally:
        torch.use_deterministic_algorithms(strict, warn_only=warn_only)
        filling.fill_uninitialized_memory, torch.backends.cudnn.benchmark = before


def run_trainer(
    module: Classifier, data: TweetDataModule, processes: Processes, checkpoint: Path | None
) -> bool:
    """Train, resuming from `checkpoint` if it exists. Say whether this is the first process."""
    keep_freed_memory()
    for name in ("pytorch_lightning", "lightning_fabric"):
        logging.getLogger(name).setLevel(logging.WARNING)
    accelerator, _, index = processes.device.partition(":")
    with warnings.catch_warnings():
        # Its advice on loader workers and on resuming does not fit batches cut from memory.
        warnings.simplefilter("ignore", PossibleUserWarning)
        warnings.filterwarnings("ignore", category=FutureWarning, module="pytorch_lightning")
        trainer = Trainer(
            accelerator=accelerator,
            devices=[int(index)] if index else processes.devices,
            num_nodes=processes.machines,
            plugins=[processes.launcher],
            strategy=_ddp() if processes.machines * processes.devices > 1 else "auto",
            precision=_LIGHTNING_PRECISION[processes.precision],
            max_epochs=module.settings.epochs * module.batch_schedule.rounds_per_epoch,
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
        resumed = checkpoint if checkpoint and checkpoint.exists() else None
        try:
            trainer.fit(module, data, ckpt_path=resumed, weights_only=True)
        except SIGTERMException:  # Lightning's own exit status for it is 0, as if all were done
            log.error("stopped; run the same command to resume")
            raise SystemExit(143) from None
    return trainer.is_global_zero
