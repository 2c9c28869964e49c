"""Beginning a network from a trained model folder, whose classes may differ."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from longtail.corpora.classes import label_key
from longtail.nets.parts.network import Network, network_type
from longtail.runtime.locations import project_path
from longtail.training.settings import StartingModel


def started_network(
    arch: str, settings: Any, start: StartingModel, classes: Sequence[str], hate: Sequence[int]
) -> Network:
    net = network_type(arch).load(settings, start.classes, project_path(start.folder))
    net.change_classes(classes, torch.tensor(class_shares(start, classes, hate)).float())
    return net


def class_shares(start: StartingModel, classes: Sequence[str], hate: Sequence[int]) -> np.ndarray:
    """(new classes, old classes): the mix of old logits with which each new one begins.

    A class keeps the logit of its namesake. Any other takes the mean of the old hateful classes if
    it is hateful, and otherwise that of the old harmless ones.
    """
    keys, hateful = list(map(label_key, start.classes)), np.isin(start.classes, start.hate_classes)
    rows = []
    for index, name in enumerate(classes):
        alike = hateful == (index in hate)
        # `offensive` is not hateful beside `hate`, but may be in a project that has no such class.
        named = np.equal(keys, label_key(name)) & (alike | (not name.isdecimal()))
        rows.append(named if named.any() else alike)
    shares = np.array(rows, float)
    return shares / shares.sum(axis=1, keepdims=True).clip(1)
