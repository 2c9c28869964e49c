"""The one LightningModule that trains every network."""

from typing import Any

import numpy as np
import torch
from pytorch_lightning import LightningModule
from pytorch_lightning.utilities.types import OptimizerLRScheduler
from torch import Tensor

from longtail.nets.parts.network import Network, NetworkSettings
from longtail.runtime.errors import LongtailError
from longtail.training.blocks import Batch
from longtail.training.examples import Examples
from longtail.training.loss import SourceOffsets, cross_entropy, post_logits
from longtail.training.schedule import BatchSchedule
from longtail.training.settings import TrainerSettings

_MAX_GRADIENT_NORM = 1.0
_OFFSET_LEARNING_RATE = 0.01  # far above a network's, so that the offsets learn the sources first


class Classifier(LightningModule):
    """Keeps the curve and one check's weights, and stops when the checks stop improving."""

    def __init__(
        self,
        net: Network,
        settings: NetworkSettings,
        batch_schedule: BatchSchedule,
        loop: TrainerSettings,
        validation: Examples | None = None,
        offsets: SourceOffsets | None = None,
    ) -> None:
        super().__init__()
        self.net, self.settings, self.batch_schedule = net, settings, batch_schedule
        self.validation, self.offsets = validation, offsets
        self.patience, self.keep = loop.patience, loop.keep
        self.total_steps = settings.epochs * batch_schedule.steps_per_epoch
        self.curve: list[dict[str, float]] = []
        self.kept_weights: dict[str, Tensor] = {}
        self._validation: list[tuple[Tensor, ...]] = []

    @property
    def best_check(self) -> int:
        """The index in `curve` of the best macro F1; among equals, of the lowest loss."""
        ranks = [(point["validation_macro_f1"], -point["validation_loss"]) for point in self.curve]
        return ranks.index(max(ranks))

    @property
    def kept_check(self) -> int:
        return self.best_check if self.keep == "best" else len(self.curve) - 1

    @property
    def out_of_patience(self) -> bool:
        if self.patience is None or not self.curve:
            return False
        return (
            len(self.curve) - 1 - self.best_check
            >= self.patience * self.batch_schedule.rounds_per_epoch
        )

    def _losses(self, batch: Batch) -> tuple[Tensor, Tensor]:
        logits = post_logits(self.net, batch, self.validation.hate if self.validation else [])
        if self.offsets and self.training:
            logits = logits + self.offsets(batch.rows)
        return logits, batch.weights * cross_entropy(logits, batch.targets)

    def on_train_epoch_start(self) -> None:
        # One tensor for the round. A small one kept from each step would pin the freed memory
        # around it, and the process would grow by a megabyte a step.
        steps = len(self.batch_schedule.round(self.current_epoch))
        self._training_losses = torch.zeros(steps, device=self.device)

    def training_step(self, batch: Batch, index: int) -> Tensor:
        # Dropout follows the step's number, so a resumed run draws what an unbroken one would.
        entropy = [self.batch_schedule.seed, self.global_step, self.global_rank]
        # Seeding every kind of device takes a millisecond, which a small network would feel.
        on_cpu = self.device.type == "cpu"
        set_seed = torch.default_generator.manual_seed if on_cpu else torch.manual_seed
        set_seed(int(np.random.SeedSequence(entropy).generate_state(1)[0]))
        loss = self._losses(batch)[1].mean()
        self._training_losses[index] = loss.detach()
        return loss

    def validation_step(self, batch: Batch, index: int) -> None:
        logits, losses = self._losses(batch)
        rows = torch.as_tensor(batch.rows)
        self._validation.append((rows, batch.targets, logits.softmax(dim=1), losses))

    def on_validation_epoch_end(self) -> None:
        rows, targets, probabilities, losses = (
            torch.cat(column).cpu().numpy() for column in zip(*self._validation, strict=True)
        )
        if not np.isfinite(losses).all():
            raise LongtailError("training diverged; lower the learning rate or use fp32")
        order = np.argsort(rows)
        validation = self.validation or Examples([], targets[order], losses)
        point = {
            "epoch": self.global_step / self.batch_schedule.steps_per_epoch,
            "training_loss": self._training_losses.mean().item(),
            "validation_loss": float(losses.mean()),
            "validation_macro_f1": validation.macro_f1(probabilities[order]),
        }
        self.curve.append(self.trainer.strategy.broadcast(point))
        self._validation = []
        if self.kept_check == len(self.curve) - 1:
            weights = self.net.state_dict().items()
            self.kept_weights = {name: value.to("cpu", copy=True) for name, value in weights}
        self.trainer.should_stop = self.out_of_patience

    def on_train_start(self) -> None:
        self.trainer.should_stop = self.out_of_patience

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        checkpoint.update(curve=self.curve, kept_weights=self.kept_weights)

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        self.curve, self.kept_weights = checkpoint["curve"], checkpoint["kept_weights"]

    def on_before_optimizer_step(self, optimizer: torch.optim.Optimizer) -> None:
        # Lightning refuses to clip for a fused optimiser under mixed precision. Only fp16 scales
        # its gradients, and there the optimiser is not fused, so they arrive here unscaled.
        torch.nn.utils.clip_grad_norm_(self.net.parameters(), _MAX_GRADIENT_NORM)

    def configure_optimizers(self) -> OptimizerLRScheduler:
        trained = [weight for weight in self.net.parameters() if weight.requires_grad]
        groups: list[dict[str, Any]] = [
            {"params": [weight for weight in trained if weight.ndim > 1]},
            {"params": [weight for weight in trained if weight.ndim <= 1], "weight_decay": 0},
        ]
        if self.offsets:
            groups.append({"params": self.offsets.parameters(), "lr": _OFFSET_LEARNING_RATE})
        optimiser = torch.optim.AdamW(
            groups,
            lr=self.settings.learning_rate,
            weight_decay=self.settings.weight_decay,
            fused=self.trainer.precision != "16-mixed",
        )
        warmup, steps = self.settings.warmup, self.total_steps
        schedule = torch.optim.lr_scheduler.LambdaLR(
            optimiser, lambda step: rate_factor(step, steps, warmup)
        )
        return {"optimizer": optimiser, "lr_scheduler": {"scheduler": schedule, "interval": "step"}}


def rate_factor(step: int, steps: int, warmup: float | None) -> float:
    """Up in a line over the `warmup` share of the steps, then down to zero; None is constant."""
    if warmup is None:
        return 1.0
    rising = int(warmup * steps)
    return (step + 1) / rising if step < rising else (steps - step) / (steps - rising)
