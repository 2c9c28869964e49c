"""The `study` block of each study."""

from collections.abc import Hashable
from typing import Annotated, Self, TypeVar

from pydantic import AfterValidator, Field, model_validator

from longtail import architectures
from longtail.runtime.params import Seed, Settings
from longtail.text.vector_sources import Source

TWEETEVAL = "tweeteval"
T = TypeVar("T", bound=Hashable)


def _distinct(items: list[T]) -> list[T]:
    if not items or len(set(items)) < len(items):
        raise ValueError("list at least one name, and each only once")
    return items


def _architecture(name: str) -> str:
    if name not in architectures.names():
        raise ValueError(f"choose among {', '.join(architectures.names())}")
    return name


Architecture = Annotated[str, AfterValidator(_architecture)]
Names = Annotated[list[str], AfterValidator(_distinct)]
Architectures = Annotated[list[Architecture], AfterValidator(_distinct)]


class Pretraining(Settings):
    """All that decides a vector source before it meets a data set."""

    source: Source
    corpus: str
    profile: str
    seed: Seed


class OffensEvalStudy(Settings):
    candidates: Architectures
    corpus: str
