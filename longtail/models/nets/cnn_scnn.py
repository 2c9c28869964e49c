"""CNN + skipped CNN (Zhang and Luo 2019): further branches whose kernels have a gap."""

from pydantic import Field, PositiveInt, field_validator

from longtail.models.layers import BranchSettings, FlatNetwork, skipped_kernels


class ModelSettings(BranchSettings):
    skips: list[tuple[PositiveInt, PositiveInt]] = Field(min_length=1)  # gap, kernel size

    @field_validator("skips")
    @classmethod
    def _gaps_are_inner(cls, skips: list[tuple[int, int]]) -> list[tuple[int, int]]:
        if any(size < gap + 2 for gap, size in skips):
            raise ValueError("write each as [gap, size], with a size of at least the gap plus 2")
        return skips

    def window_shapes(self) -> list[str]:
        skipped = (shape for gap, size in self.skips for shape in skipped_kernels(gap, size))
        return [*super().window_shapes(), *skipped]


class Net(FlatNetwork):
    pass
