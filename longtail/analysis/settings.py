"""The `evaluate` block."""

from pathlib import Path

from pydantic import Field

from longtail.runtime.locations import project_path
from longtail.runtime.params import Settings


class EvaluateSettings(Settings):
    prevalence: float = Field(gt=0, lt=1)
    reference: str | None

    def own_paths(self) -> list[Path]:
        return [project_path(self.reference)] if self.reference else []
