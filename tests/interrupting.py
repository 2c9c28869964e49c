"""Stopping training part-way, for the tests of resuming."""

import pytest

from longtail.training.module import Classifier
from tests.building import train


def interrupted_training(monkeypatch, at_step, *arguments):
    """Run `train(*arguments)` until its step `at_step` fails, counting from 1.

    Gives a list, to which the next run adds the number of each step that it takes.
    """
    steps, real_step = [], Classifier.training_step
    failed = False

    def step(self, batch, index):
        steps.append(self.global_step)
        if not failed and len(steps) == at_step:
            raise ConnectionError
        return real_step(self, batch, index)

    monkeypatch.setattr(Classifier, "training_step", step)
    with pytest.raises(ConnectionError):
        train(*arguments)
    failed = True
    steps.clear()
    return steps
