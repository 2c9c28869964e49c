"""Text stays text in a workbook, on a terminal and in a CSV file."""

import csv
import io
import sys
import warnings

import openpyxl
import pyarrow as pa
import pytest

from longtail.core.console import log, reporting_errors
from longtail.core.errors import LongtailError
from longtail.core.files import parse_csv, write_csv
from longtail.datasets.tables.writer import write_tables

CODES, SPELT = "a\x1b[2J\x9b1m\x07é", r"a\x1b[2J\x9b1m\x07é"


class Terminal(io.StringIO):
    def isatty(self):
        return True


@pytest.fixture(autouse=True)
def own_logging(monkeypatch):
    for name in ("handlers", "propagate"):
        monkeypatch.setattr(log, name, getattr(log, name))


def test_a_workbook_opens_whatever_characters_it_is_given(tmp_path):
    forbidden = [*range(9), 11, 12, *range(14, 32), 0xFFFE, 0xFFFF]
    allowed = "a\t\n\x7f\x85\ud7ff\ue000\U0001ffff\U0010ffff"
    table = pa.table({"a\uffff": ["".join(map(chr, forbidden)), allowed]})
    write_tables(iter([]), table, tmp_path / "out.xlsx")
    found = list(openpyxl.load_workbook(tmp_path / "out.xlsx").active.values)
    assert found == [("a\ufffd",), ("\ufffd" * len(forbidden),), (allowed,)]


@pytest.mark.parametrize(("kind", "expected"), [(Terminal, SPELT), (io.StringIO, CODES)])
def test_stdout_is_escaped_only_on_a_terminal(kind, expected, monkeypatch):
    monkeypatch.setattr(sys, "stdout", kind())
    with reporting_errors():
        print(CODES)
        write_tables(iter([]), pa.table({"text": [CODES]}), None)
    assert sys.stdout.getvalue() == f"{expected}\ntext\n{expected}\n"


@pytest.mark.parametrize("kind", [Terminal, io.StringIO])
def test_logs_warnings_and_errors_are_escaped(kind, monkeypatch):
    monkeypatch.setattr(sys, "stderr", kind())
    with pytest.raises(SystemExit), warnings.catch_warnings(action="always"), reporting_errors():
        log.info("class %s", CODES)
        warnings.warn(CODES, stacklevel=1)
        raise LongtailError(f"{CODES}\r")
    first, warning, *_, last = sys.stderr.getvalue().splitlines()
    assert (first, last) == (f"class {SPELT}", rf"error: {SPELT}\x0d")
    assert warning.endswith(f"UserWarning: {SPELT}")


def test_an_output_that_links_to_itself_is_one_line(tmp_path, capsys):
    (loop := tmp_path / "loop.csv").symlink_to(loop.name)
    with pytest.raises(SystemExit), reporting_errors():
        loop.resolve(strict=True)
    (line,) = capsys.readouterr().err.splitlines()
    assert line.startswith("error: ")
    assert str(loop) in line


def test_a_plots_file_holds_no_formula_and_gives_its_class_names_back(tmp_path):
    classes = ["=1+1", "@all", "-", "'=1+1", "'tis", "-1", "hate"]
    write_csv(tmp_path / "plot.csv", ["=class", "gain"], [(name, -1e-5) for name in classes])
    with (tmp_path / "plot.csv").open() as stream:
        written = [row[0] for row in csv.reader(stream)]
    assert written == ["'=class", "'=1+1", "'@all", "'-", "''=1+1", "'tis", "-1", "hate"]
    assert parse_csv((tmp_path / "plot.csv").read_bytes()) == [
        {"=class": c, "gain": "-1e-05"} for c in classes
    ]
