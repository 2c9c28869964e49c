"""The Lightning data module, which follows a plan and holds one of its windows at a time."""

from bisect import bisect_right

import numpy as np
from pytorch_lightning import LightningDataModule
from torch.utils.data import DataLoader, Dataset

from longtail.training.blocks import Batch, Blocks, Rows
from longtail.training.plan import Plan

_VALIDATION_TOKENS = 2048


class Steps(Dataset):
    """A batch for each (step, rank). No two share a batch, whichever process or worker asks."""

    def __init__(self, plan: Plan, gold: Rows, blocks: Blocks) -> None:
        self.plan, self._gold, self._blocks = plan, gold, blocks
        self._held: dict[tuple[int, int], tuple[Rows, list[np.ndarray]]] = {}

    def __getitem__(self, place: tuple[int, int]) -> Batch:
        plan = self.plan
        epoch, step = divmod(place[0], plan.steps_per_epoch)
        window = bisect_right(plan.first_steps, step) - 1
        if (epoch, window) not in self._held:
            self._held.clear()
            rows = Rows.join([self._gold, *map(self._blocks.read, plan.blocks(epoch, window))])
            self._held[epoch, window] = rows, plan.batches(epoch, window, rows.encoded.lengths)
        rows, batches = self._held[epoch, window]
        return rows[batches[(step - plan.first_steps[window]) * plan.processes + place[1]]]


class Tweets(LightningDataModule):
    def __init__(self, training: Steps, validation: Rows) -> None:
        super().__init__()
        self.training, self.validation = training, validation

    def train_dataloader(self) -> DataLoader:
        assert self.trainer is not None
        steps = self.training.plan.round(self.trainer.current_epoch)
        places = [(step, self.trainer.global_rank) for step in steps]
        return DataLoader(self.training, batch_size=None, sampler=places)

    def val_dataloader(self) -> DataLoader:
        """Every process validates on all rows, so all of them reach the same decisions."""
        batches = self.validation.encoded.sorted_batches(_VALIDATION_TOKENS)
        return DataLoader(self.validation, batch_size=None, sampler=batches)
