"""The options that describe a user's file. The reader detects whatever is not given."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from longtail.runtime.params import Settings

Format = Literal["auto", "csv", "jsonl", "parquet", "excel", "lines"]


@dataclass(frozen=True)
class Layout:
    columns: Mapping[str, str | None] = field(default_factory=dict)  # by role
    file_format: Format = "auto"
    encoding: str = "utf-8"
    sheet: str | None = None

    @property
    def given(self) -> dict[str, str]:
        return {role: name for role, name in self.columns.items() if name}


class LayoutSettings(Settings):
    """The keys that describe a user's file in params.yaml."""

    text_column: str | None
    id_column: str | None
    format: Format
    encoding: str
    sheet: str | None

    def layout(self) -> Layout:
        columns = {}
        for key, names in self:
            if key.endswith("_column"):
                role = key.removesuffix("_column")
                for number, name in enumerate(names if isinstance(names, list) else [names], 1):
                    columns[role if number == 1 else f"{role}_{number}"] = name
        return Layout(columns, self.format, self.encoding, self.sheet)
