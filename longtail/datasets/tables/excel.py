"""Reading and writing .xlsx workbooks."""

import re
import warnings
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO, Any

import openpyxl
from openpyxl.cell import WriteOnlyCell

from longtail.core.console import as_text
from longtail.core.errors import LongtailError
from longtail.datasets.tables.files import Layout
from longtail.datasets.tables.header import header_among, top_rows

_MAX_ROWS = 1_048_576  # Excel's own limits
_MAX_CELL = 32_767
# All that XML 1.0's `Char` leaves out. openpyxl's own pattern has only the control characters.
_NOT_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def _rows(sheet: Any) -> Iterator[list[str]]:
    sheet.reset_dimensions()  # some programs state a wrong size, which would hide rows
    return ([as_text(value) for value in row] for row in sheet.iter_rows(values_only=True))


def read_sheet(stream: IO[bytes], layout: Layout) -> Iterator[list[str]]:
    """The rows of the chosen sheet, or of the only one that holds a table of tweets."""
    with warnings.catch_warnings(action="ignore"):  # about styles and other things never read
        # Formulas are read as written: a tweet that starts with = may have become one.
        book = openpyxl.load_workbook(stream, read_only=True)
    sheets = {sheet.title: sheet for sheet in book.worksheets}
    if layout.sheet:
        names = [name for name in sheets if name.casefold() == layout.sheet.casefold()]
    else:
        tops = {name: top_rows(_rows(sheet), any) for name, sheet in sheets.items()}
        names = [name for name, top in tops.items() if header_among(top, layout.given)]
        names = names or [name for name, top in tops.items() if any(map(any, top))]
        names = names or list(sheets)[:1]
    if len(names) != 1:
        raise LongtailError(
            f"choose one of the sheets {', '.join(map(repr, names or sheets))} with --sheet, or "
            "with sheet in params.yaml"
        )
    return _rows(sheets[names[0]])


def write_sheet(path: Path, rows: Iterable[Iterable[object]]) -> None:
    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet()

    def cell(value: object) -> object:
        if not isinstance(value, str):
            return value
        if len(value) > _MAX_CELL:
            raise LongtailError(
                f"an Excel cell holds at most {_MAX_CELL:,} characters; write CSV instead"
            )
        text = WriteOnlyCell(sheet, _NOT_XML.sub("\ufffd", value))
        text.data_type = "s"  # else openpyxl takes a leading = for a formula
        return text

    try:
        for number, row in enumerate(rows, start=1):
            if number > _MAX_ROWS:
                raise LongtailError(
                    f"an Excel sheet holds at most {_MAX_ROWS:,} rows; write CSV instead"
                )
            sheet.append([cell(value) for value in row])
    finally:
        book.save(path)  # which also removes openpyxl's temporary file
