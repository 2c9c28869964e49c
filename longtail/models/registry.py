"""The architectures by name, and what each one's settings and scorer must offer.

An architecture's module is imported only when asked for, since most need torch.
"""

import pkgutil
from abc import ABC, abstractmethod
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt

from longtail.core.errors import LongtailError, not_allowed
from longtail.core.hardware import DeviceName, Precision
from longtail.core.params import Settings
from longtail.text.profiles import Profile

LINEAR, ENCODER = "linear", "bert"
ESTIMATORS = (LINEAR, "svm")  # beside this file; every module of nets/ is found by name


class ArchitectureSettings(Settings):
    """What every `model.<arch>` block holds. Each architecture's module has a `ModelSettings`."""

    # The two are named, not imported, so that scoring needs none of training's packages.
    scoring_module: ClassVar[str]  # has `load_scorer`
    training_module: ClassVar[str]  # has `fit`, and `checkpoint_folder` if it can resume
    is_network: ClassVar[bool] = False  # it runs in torch, and trains in epochs

    profile: Profile

    def vector_sources(self) -> list[str]:
        """The names, under `embed.sources`, of the word vectors that the architecture reads."""
        return []

    def checkpoints(self) -> list[str]:
        """The hub names or folders that training starts from."""
        return []

    def model_input(self, raw: str, normalised: str) -> str:
        """What the model reads of a tweet."""
        return normalised


class NetworkSettings(ArchitectureSettings):
    scoring_module = "longtail.models.runtimes.torch_scorer"
    training_module = "longtail.training.trainer"
    is_network = True

    epochs: PositiveInt
    student_epochs: PositiveInt
    batch_size: PositiveInt
    learning_rate: PositiveFloat
    weight_decay: float = Field(ge=0)
    warmup: float | None = Field(ge=0, lt=1)


class EncoderSettings(NetworkSettings):
    """The block of `bert`. It is not beside its network, since that imports torch."""

    scoring_module = "longtail.models.runtimes.fastest"

    checkpoint: str = Field(min_length=1)
    max_tokens: int = Field(ge=4)
    frozen_layers: NonNegativeInt | None

    def checkpoints(self) -> list[str]:
        return [self.checkpoint]


def names() -> list[str]:
    modules = pkgutil.iter_modules([str(Path(__file__).with_name("nets"))])
    return sorted([*ESTIMATORS, *(module.name for module in modules if not module.ispkg)])


def module_name(arch: str, key: str = "arch") -> str:
    if arch not in names():
        raise not_allowed(key, arch, names())
    return f"longtail.models.{arch}" if arch in ESTIMATORS else f"longtail.models.nets.{arch}"


def settings_type(arch: str, key: str = "arch") -> type[ArchitectureSettings]:
    if arch == ENCODER:
        return EncoderSettings
    try:
        return import_module(module_name(arch, key)).ModelSettings
    except ModuleNotFoundError as error:
        raise LongtailError(
            f"{arch} needs {error.name}; in longtail's checkout, run: pip install ."
        ) from None


class Scorer(ABC):
    device: str
    precision: str
    runtime: str  # the library that does the arithmetic
    max_characters = float("inf")  # a longer raw post is scored in windows

    @abstractmethod
    def encode(self, normalised: Sequence[str]) -> Any:
        """The texts as `score` reads them, such as tokens."""

    @abstractmethod
    def score(self, encoded: Any) -> np.ndarray:
        """Logits (texts, classes) in fp64, which a head turns into probabilities."""

    @abstractmethod
    def truncated(self, encoded: Any) -> np.ndarray:
        """Whether `encode` may have cut off the end of each text."""

    def logits(self, normalised: Sequence[str]) -> np.ndarray:
        return self.score(self.encode(normalised))

    def over_length(self, raw: Sequence[str]) -> np.ndarray:
        """Whether each raw post has more than `max_characters`."""
        return np.array([len(text) > self.max_characters for text in raw], bool)


class ScoringSettings(Settings):
    device: DeviceName
    precision: Precision
