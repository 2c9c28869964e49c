"""The architectures by name, and the settings class through which each is trained and loaded.

A module is imported only when asked for, so that one architecture's code never affects another's
results.
"""

import pkgutil
from importlib import import_module
from pathlib import Path
from typing import ClassVar

from longtail.runtime.errors import not_allowed
from longtail.runtime.params import Settings
from longtail.text.normalising.profiles import Profile

LINEAR = "linear"
ESTIMATORS = (LINEAR, "svm")  # in longtail/scoring; every module of longtail/nets is found by name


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


def names() -> list[str]:
    modules = pkgutil.iter_modules([str(Path(__file__).with_name("nets"))])
    return sorted([*ESTIMATORS, *(module.name for module in modules if not module.ispkg)])


def module_name(arch: str, key: str = "arch") -> str:
    if arch not in names():
        raise not_allowed(key, arch, names())
    return f"longtail.scoring.{arch}" if arch in ESTIMATORS else f"longtail.nets.{arch}"


def settings_type(arch: str, key: str = "arch") -> type[ArchitectureSettings]:
    return import_module(module_name(arch, key)).ModelSettings


def training_modules(arch: str) -> list[str]:
    """The modules, imported by name, whose code decides the weights."""
    return [module_name(arch), settings_type(arch).training_module]


def scoring_modules(arch: str) -> list[str]:
    """The modules, imported by name, whose code decides the scores that the weights give."""
    return [module_name(arch), settings_type(arch).scoring_module]
