"""CNN + skipped CNN (Zhang and Luo 2019): further branches whose kernels have a gap."""

from pydantic import Field, PositiveInt, field_validator

from longtail.models.layers import BranchSettings, FlatNetwork


class ModelSettings(BranchSettings):
    skips: list[tuple[PositiveInt, PositiveInt]] = Field(min_length=1)  # gap, kernel size

    @field_validator("skips")
    @classmethod
    def _gaps_are_inner(cls, skips: list[tuple[int, int]]) -> list[tuple[int, int]]:
        if any(size < gap + 2 for gap, size in skips):
            raise ValueError("write each as [gap, size], with a size of at least the gap plus 2")
        return skips

    def window_shapes(self) -> list[str]:
        """Adds every kernel of each size that skips `gap` consecutive inner positions."""
        skipped = (
            "O" * start + "X" * gap + "O" * (size - gap - start)
            for gap, size in self.skips
            for start in range(1, size - gap)
        )
        return [*super().window_shapes(), *skipped]


class Net(FlatNetwork):
    pass
