"""The cascade's middle model: a small encoder, distilled from a larger one."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch

from longtail.hub import pretrained_model
from longtail.nets.parts.network import Network, NetworkSettings, network_type
from longtail.scoring.folder import Description

_EPOCHS = 1


def download(checkpoint: str) -> None:
    from transformers import AutoModel

    pretrained_model(AutoModel, checkpoint, lambda model: model)


def create(teacher: Description, checkpoint: str) -> Network:
    settings = _settings(teacher, checkpoint)
    with torch.random.fork_rng([]):
        torch.default_generator.manual_seed(0)
        return network_type(teacher.arch).create(settings, teacher.classes, {})


def load(teacher: Description, folder: Path) -> Network:
    return network_type(teacher.arch).load(_settings(teacher, str(folder)), teacher.classes, folder)


def _settings(teacher: Description, checkpoint: str) -> Any:
    """The teacher's settings for another encoder, of which only the embeddings stay fixed."""
    changes = {"checkpoint": checkpoint, "frozen_layers": 0}
    return teacher.model_settings().model_copy(update=changes)


def relative_size(small: Any, teacher: Any) -> float:
    """The ratio of two encoders' multiplications for a token, which the embeddings add none to."""
    sizes = [net.model.num_parameters(exclude_embeddings=True) for net in (small, teacher)]
    return sizes[0] / sizes[1]


def reads_the_same_tokens(small: Any, teachers_scorer: Any) -> bool:
    """As MiniLM and the uncased BERT do. The teacher's tokens then serve both."""
    tokenizers = small.tokenizer, teachers_scorer.net.tokenizer
    if not all(tokenizer.is_fast for tokenizer in tokenizers):
        return False
    unused = {"truncation": None, "padding": None, "decoder": None}
    own, teachers = (
        (json.loads(each.backend_tokenizer.to_str()) | unused, each.truncation_side)
        for each in tokenizers
    )
    return own == teachers


def distil(
    net: Network,
    texts: Sequence[str],
    logits: np.ndarray,
    device: str,
    precision: str,
    *,
    learning_rate: float = 2e-4,
) -> None:
    from longtail.training import distilling  # here, since all other labelling needs no Lightning

    settings = NetworkSettings(
        profile="light",  # unused: the texts are normalised already
        epochs=_EPOCHS,
        student_epochs=_EPOCHS,
        batch_size=32,
        learning_rate=learning_rate,
        weight_decay=0.01,
        warmup=0.1,
    )
    distilling.distil(net, settings, texts, logits, device, precision)
