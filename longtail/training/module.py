"""The one LightningModule that trains every network, and its loss."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from pytorch_lightning import LightningModule
from pytorch_lightning.utilities.types import OptimizerLRScheduler
from torch import Tensor
from torch.nn import functional

from longtail.core.errors import LongtailError
from longtail.models.network import Network
from longtail.models.registry import NetworkSettings
from longtail.models.windows import highest_for_each_label, most_hateful
from longtail.training.batches import Batch, BatchSchedule
from longtail.training.examples import Examples
from longtail.training.recipe import TrainerSettings

_WINDOWS_AT_ONCE = 32
_MAX_GRADIENT_NORM = 1.0


def losses(logits: Tensor, targets: Tensor, weights: Tensor) -> Tensor:
    """Each row's weighted loss. With a weight for each label, it is that of a sigmoid head."""
    if weights.ndim == 1:
        return weights * -(targets * logits.log_softmax(dim=1)).sum(dim=1)
    of_labels = functional.binary_cross_entropy_with_logits(logits, targets, reduction="none")
    return (weights * of_labels).mean(dim=1)


def post_logits(net: Network, batch: Batch, hate: Sequence[int]) -> Tensor:
    """Logits (rows, classes). A long post gets those of the windows that decide its scores."""
    tokens, mask, counts = batch.tokens, batch.mask, batch.counts
    if len(tokens) == len(counts):
        return net(tokens, mask).float()
    long, classes = counts > 1, batch.targets.shape[1]
    candidates = np.flatnonzero(np.repeat(long, counts))
    logits = _without_learning(net, tokens[candidates], mask[candidates])
    deciding = np.repeat((np.cumsum(counts) - counts)[:, None], classes, axis=1)
    if batch.weights.ndim == 1:
        deciding[long] = candidates[most_hateful(logits, counts[long], hate), None]
    else:
        deciding[long] = candidates[highest_for_each_label(logits, counts[long])]
    chosen, places = np.unique(deciding, return_inverse=True)
    longest = int(mask[chosen].sum(dim=1).max())
    learning = net(tokens[chosen, :longest], mask[chosen, :longest]).float()
    return learning.gather(0, torch.from_numpy(places.reshape(-1, classes)).to(learning.device))


def _without_learning(net: Network, tokens: Tensor, mask: Tensor) -> np.ndarray:
    training = net.training
    net.eval()
    with torch.no_grad():
        parts = zip(tokens.split(_WINDOWS_AT_ONCE), mask.split(_WINDOWS_AT_ONCE), strict=True)
        logits = torch.cat([net(*part) for part in parts])
    net.train(training)
    # Autocast would reuse the weights that it has just cast, and no gradient flows through those.
    torch.clear_autocast_cache()
    return logits.float().cpu().numpy()


class Classifier(LightningModule):
    """Keeps the curve and one check's weights, and stops when the checks stop improving."""

    def __init__(
        self,
        net: Network,
        settings: NetworkSettings,
        batch_schedule: BatchSchedule,
        validation: Examples,
        loop: TrainerSettings | None = None,
        offsets: np.ndarray | None = None,
    ) -> None:
        """With no `loop`, it trains to the end at one rate, and keeps the last weights."""
        super().__init__()
        self.net, self.settings, self.batch_schedule = net, settings, batch_schedule
        self.validation = validation
        # Pseudo-labelled rows come after the gold ones, and get the row of zeros.
        self.offsets = None if offsets is None else np.pad(offsets, ((0, 1), (0, 0)))
        self.loop = loop
        self.total_steps = settings.epochs * batch_schedule.steps_per_epoch
        self.curve: list[dict[str, float]] = []
        self.kept_weights: dict[str, Tensor] = {}
        self._validated: list[tuple[Tensor, ...]] = []

    @property
    def best_check(self) -> int:
        """The index in `curve` of the best macro F1; among equals, of the lowest loss."""
        ranks = [(point["validation_macro_f1"], -point["validation_loss"]) for point in self.curve]
        return ranks.index(max(ranks))

    @property
    def kept_check(self) -> int:
        return self.best_check if self.loop and self.loop.keep == "best" else len(self.curve) - 1

    @property
    def out_of_patience(self) -> bool:
        if not (self.loop and self.loop.patience and self.curve):
            return False
        checks_since_best = len(self.curve) - 1 - self.best_check
        return checks_since_best >= self.loop.patience * self.batch_schedule.rounds_per_epoch

    def _losses(self, batch: Batch) -> tuple[Tensor, Tensor]:
        logits = post_logits(self.net, batch, self.validation.hate)
        if self.offsets is not None and self.training:
            offsets = self.offsets.take(batch.rows, axis=0, mode="clip")
            logits = logits + torch.from_numpy(offsets).to(logits.device)
        return logits, losses(logits, batch.targets, batch.weights)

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
        self._validated.append((torch.as_tensor(batch.rows), *self._losses(batch)))

    def on_validation_epoch_end(self) -> None:
        rows, logits, of_rows = (
            torch.cat(column).cpu().numpy() for column in zip(*self._validated, strict=True)
        )
        if not np.isfinite(of_rows).all():
            raise LongtailError("training diverged; lower the learning rate or use fp32")
        point = {
            "epoch": self.global_step / self.batch_schedule.steps_per_epoch,
            "training_loss": self._training_losses.mean().item(),
            "validation_loss": float(of_rows.mean()),
            "validation_macro_f1": self.validation.macro_f1(logits[np.argsort(rows)]),
        }
        self.curve.append(self.trainer.strategy.broadcast(point))
        self._validated = []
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
        groups: list[dict[str, Any]] = []
        if head_rate := self.loop and self.loop.head_learning_rate:
            head = set(self.net.output_layer(self.validation.targets.shape[1]).parameters())
            groups = [{"params": [w for w in trained if w in head], "lr": head_rate}]
            trained = [weight for weight in trained if weight not in head]
        groups += [
            {"params": [weight for weight in trained if weight.ndim > 1]},
            {"params": [weight for weight in trained if weight.ndim <= 1], "weight_decay": 0},
        ]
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
