"""The architectures by name: every module of `longtail.nets`, and scikit-learn's two.

A module is imported only when asked for, so that one architecture's code never affects another's
results.
"""

import pkgutil
from importlib import import_module
from typing import TYPE_CHECKING

from longtail import nets
from longtail.runtime.errors import not_allowed
from longtail.runtime.params import Settings
from longtail.text.normalising.profiles import Profile

if TYPE_CHECKING:
    from longtail.nets.parts.network import Network

LINEAR = "linear"
# Not networks. Each has a `Scorer` in longtail/scoring and a `fit` in longtail/training.
ESTIMATORS = (LINEAR, "svm")


class ArchitectureSettings(Settings):
    """What every `model.<arch>` block holds."""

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
    modules = pkgutil.iter_modules(nets.__path__)
    return sorted([*ESTIMATORS, *(module.name for module in modules if not module.ispkg)])


def module_name(arch: str, key: str = "arch") -> str:
    if arch not in names():
        raise not_allowed(key, arch, names())
    return f"longtail.scoring.{arch}" if arch in ESTIMATORS else f"{nets.__name__}.{arch}"


def settings_type(arch: str, key: str = "arch") -> type[ArchitectureSettings]:
    return import_module(module_name(arch, key)).ModelSettings


def network_type(arch: str) -> type["Network"]:
    return import_module(module_name(arch)).Net
