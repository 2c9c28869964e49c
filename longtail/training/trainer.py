"""Fitting a network with Lightning, on this machine or several, and resuming it."""

import inspect
import logging
import os
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
import torch
from lightning_fabric.plugins.environments import (
    ClusterEnvironment,
    LightningEnvironment,
    SLURMEnvironment,
    TorchElasticEnvironment,
)
from pytorch_lightning import Callback, Trainer
from pytorch_lightning.strategies import DDPStrategy
from pytorch_lightning.utilities import rank_zero_only
from pytorch_lightning.utilities.exceptions import SIGTERMException
from pytorch_lightning.utilities.warnings import PossibleUserWarning
from torch.nn.parallel import DistributedDataParallel

from longtail.core import hardware
from longtail.core.console import log, progress
from longtail.core.errors import LongtailError
from longtail.core.files import files_fingerprint, fingerprint, library_fingerprint
from longtail.core.labels import label_key, names_offence
from longtail.core.paths import project_path, resumable_work, work_root
from longtail.models.network import Network, network_type, set_dropout
from longtail.models.registry import ENCODER
from longtail.text.vector_sources import VectorTable
from longtail.training.batches import BatchSchedule, Blocks, Rows, Steps, TweetDataModule
from longtail.training.examples import Examples, gold_draws, reader
from longtail.training.module import Classifier
from longtail.training.recipe import (
    TRAINING_PACKAGES,
    StartingModel,
    TrainerSettings,
    TrainingRecipe,
)

_LIGHTNING_PRECISION: dict[str, Any] = {"fp32": "32-true", "bf16": "bf16-mixed", "fp16": "16-mixed"}
_FIRST_SPECIAL_STEP = 0xFFFFFFF0  # Slurm numbers a batch script and salloc's shell above this


class Processes(NamedTuple):
    """Where a training run's processes are, and who starts them."""

    device: str
    precision: str
    devices: int  # on each machine
    machines: int
    launcher: ClusterEnvironment

    @classmethod
    def of(cls, loop: TrainerSettings | None) -> Self:
        """What a network's `loop` comes to here."""
        assert loop is not None
        device, precision = hardware.choose(loop.device, loop.precision)
        available = torch.cuda.device_count() if device == "cuda" else 1
        devices = available if loop.devices == "auto" else loop.devices
        if device != "cpu" and devices > available:
            raise LongtailError(
                f"train.devices: got {devices}, but train.device {device} offers {available}"
            )
        return cls(device, precision, devices, *launch(devices))

    @property
    def total(self) -> int:
        return self.machines * self.devices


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
    kind, settings, loop = network_type(recipe.arch), recipe.model_settings(), recipe.loop
    processes = Processes.of(loop)
    device, precision = processes.device, processes.precision
    with seeded(recipe.seed, device):
        if start := recipe.start:
            net = kind.load(settings, start.classes, project_path(start.folder))
            shares = class_shares(start, classes, gold.hate, gold.multi_label)
            net.change_classes(classes, torch.tensor(shares).float())
        else:
            net = kind.create(settings, classes, vectors)
            if gold.multi_label:
                _start_at_base_rates(net, gold)
        net.train().note_head(gold.multi_label)
        if recipe.arch == ENCODER and loop.dropout is not None:
            set_dropout(net, loop.dropout)
        read = reader(settings) if recipe.long_posts == "windows" else None
        blocks = Blocks.encode(net, pseudo, work / "tokens", read)
        gold_rows, pseudo_rows = len(gold.texts), blocks.rows
        schedule = BatchSchedule(
            gold_rows=gold_rows,
            pseudo_rows=pseudo_rows,
            gold_draws=gold_draws(gold_rows, pseudo_rows, recipe.mix),
            batch_size=settings.batch_size,
            processes=processes.total,
            checks_per_epoch=loop.checks_per_epoch,
            seed=recipe.seed,
        )
        module = Classifier(net, settings, schedule, validation, loop, gold.offsets)
        steps = Steps(schedule, Rows.encode(net, gold, read), blocks)
        data = TweetDataModule(steps, Rows.encode(net, validation, read))
        if rank_zero_only.rank == 0:  # type: ignore[attr-defined]
            rows = gold_rows + pseudo_rows
            log.info("%s: %d tweets, on %s in %s", recipe.arch, rows, device, precision)
        try:
            if not run_trainer(module, data, processes, work / "last.ckpt"):
                return None
        except torch.OutOfMemoryError:
            raise _out_of_memory_error(recipe, device) from None
    net.load_state_dict(module.kept_weights)
    best = module.curve[module.kept_check]
    return net, {
        "device": device,
        "device_model": hardware.device_model(device),
        "processes": processes.total,
        "precision": precision,
        "gold_rows": gold_rows,
        "pseudo_rows": pseudo_rows,
        "best_epoch": best["epoch"],
        "validation_macro_f1": best["validation_macro_f1"],
        "curve": module.curve,
    }


def _start_at_base_rates(net: Network, gold: Examples) -> None:
    """A bias moves too slowly to get there, and the features would have to make up for it."""
    yes = (gold.weights * gold.targets).sum(axis=0)
    odds = (yes + 1) / (gold.weights.sum(axis=0) - yes + 1)
    net.output_layer(len(odds)).bias = torch.nn.Parameter(torch.tensor(np.log(odds)).float())


def _out_of_memory_error(recipe: TrainingRecipe, device: str) -> LongtailError:
    size = recipe.settings["batch_size"]
    key = "student.settings.batch_size" if recipe.mix else "train.batch_size"
    smaller = f"set {key} to {size // 2}, " if size > 1 else ""
    return LongtailError(
        f"{device} ran out of memory in training, with {size} posts in a batch; {smaller}lower "
        f"model.{recipe.arch}.max_tokens, or stop other programs that use the device"
    )


def class_shares(
    start: StartingModel, classes: Sequence[str], hate: Sequence[int], multi_label: bool = False
) -> np.ndarray:
    """(new classes, old classes): the mix of old logits with which each new one begins.

    A class keeps the logit of its namesake. Any other takes the mean of the old hateful classes if
    it is hateful, and otherwise that of the old harmless ones. No label is a harmless class,
    and a class such as OFF takes the label `offensive`.
    """
    keys, hateful = list(map(label_key, start.classes)), np.isin(start.classes, start.hate_classes)
    rows = []
    for index, name in enumerate(classes):
        alike = hateful == (index in hate)
        # `offensive` is not hateful beside `hate`, but may be in a project that has no such class.
        named = np.equal(keys, label_key(name)) & (alike | (not name.isdecimal()))
        if start.multi_label and not multi_label:
            as_offence = names_offence(name) and "offensive" in keys
            alike = np.equal(keys, "offensive") if as_offence else alike & hateful
        rows.append(named if named.any() else alike)
    shares = np.array(rows, float)
    shares /= shares.sum(axis=1, keepdims=True).clip(1)
    if multi_label and not start.multi_label:  # a softmax's logits count only against each other
        shares -= ~hateful / max(1, (~hateful).sum())
    return shares


def checkpoint_folder(
    recipe: TrainingRecipe, inputs: Sequence[Path], purpose: object
) -> AbstractContextManager[Path]:
    """The place for checkpoints, which an interrupted run with the same inputs finds again."""
    processes = Processes.of(recipe.loop)
    checkpoints = map(project_path, recipe.checkpoints())
    key = fingerprint(
        recipe.for_training().model_dump(),
        library_fingerprint(*TRAINING_PACKAGES),
        purpose,
        (processes.device, processes.precision, processes.devices),
        processes.machines,  # the steps of an epoch depend on the number of machines
        [files_fingerprint(path) for path in (*inputs, *filter(Path.is_dir, checkpoints))],
    )
    # Under DDP every process runs this function, and the first owns the folder.
    if rank_zero_only.rank == 0:  # type: ignore[attr-defined]
        return resumable_work("training", key)
    return nullcontext(work_root() / "training" / key)


def _job_shell() -> bool:
    """Whether this runs in the shell of sbatch or salloc, which have SLURM_NTASKS without srun."""
    step = int(os.environ.get("SLURM_STEP_ID", _FIRST_SPECIAL_STEP))
    return "SLURM_JOB_ID" in os.environ and not 0 <= step < _FIRST_SPECIAL_STEP


def launch(devices: int) -> tuple[int, ClusterEnvironment]:
    """The number of machines, and who starts the `devices` processes on each."""
    launcher: ClusterEnvironment
    if TorchElasticEnvironment.detect():
        machines, launcher = int(os.environ.get("GROUP_WORLD_SIZE", 1)), TorchElasticEnvironment()
    elif SLURMEnvironment.detect() and int(os.environ["SLURM_NTASKS"]) > 1 and not _job_shell():
        machines = int(os.environ.get("SLURM_NNODES", 1))
        launcher = SLURMEnvironment(auto_requeue=False)  # the checkpoints are longtail's own
    else:
        # Left to itself in a Slurm job, Lightning would start no other process. It would train on
        # one process's share of the rows, or wait for peers that nobody started.
        return 1, LightningEnvironment()
    if launcher.world_size() != machines * devices:
        raise LongtailError(
            f"{launcher.world_size()} processes were started on {machines} machines, but "
            f"train.devices comes to {devices}; start that many on each"
        )
    return machines, launcher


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
    hardware.keep_freed_memory()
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
            strategy=_ddp() if processes.total > 1 else "auto",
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
