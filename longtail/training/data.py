"""The Lightning data module, which follows a schedule and holds one shuffle buffer at a time."""

from bisect import bisect_right
from typing import Any

import numpy as np
from pytorch_lightning import LightningDataModule
from torch.utils.data import DataLoader, Dataset

from longtail.training.blocks import Batch, Blocks, Rows
from longtail.training.schedule import BatchSchedule

# Padded tokens in a batch. A GPU's is about a large training batch, so that it fits if those do.
_VALIDATION_TOKENS = {"cpu": 1024, "cuda": 16_384}


class Steps(Dataset):
    """A batch for each (step, rank). No two share a batch, whichever process or worker asks."""

    def __init__(self, schedule: BatchSchedule, gold: Rows, blocks: Blocks) -> None:
        self.schedule, self._gold, self._blocks = schedule, gold, blocks
        self._held: dict[tuple[int, int], tuple[Rows, list[np.ndarray]]] = {}

    def __getitem__(self, place: tuple[int, int]) -> Batch:
        schedule = self.schedule
        epoch, step = divmod(place[0], schedule.steps_per_epoch)
        buffer = bisect_right(schedule.first_steps, step) - 1
        if (epoch, buffer) not in self._held:
            self._held.clear()
            rows = Rows.join([self._gold, *map(self._blocks.read, schedule.blocks(epoch, buffer))])
            self._held[epoch, buffer] = rows, schedule.batches(epoch, buffer, rows.lengths)
        rows, batches = self._held[epoch, buffer]
        return rows[batches[(step - schedule.first_steps[buffer]) * schedule.processes + place[1]]]


def _unchanged(batch: Any) -> Any:
    """The default would make tensors of a batch's indices, which are needed on the CPU."""
    return batch


class TweetDataModule(LightningDataModule):
    def __init__(self, training: Steps, validation: Rows) -> None:
        super().__init__()
        self.training, self.validation = training, validation

    def train_dataloader(self) -> DataLoader:
        assert self.trainer is not None
        steps = self.training.schedule.round(self.trainer.current_epoch)
        places = [(step, self.trainer.global_rank) for step in steps]
        return DataLoader(self.training, batch_size=None, sampler=places, collate_fn=_unchanged)

    def val_dataloader(self) -> DataLoader:
        """Every process validates on all rows, so all of them reach the same decisions."""
        assert self.trainer is not None
        budget = _VALIDATION_TOKENS[self.trainer.strategy.root_device.type]
        batches = self.validation.sorted_batches(budget)
        return DataLoader(self.validation, batch_size=None, sampler=batches, collate_fn=_unchanged)
