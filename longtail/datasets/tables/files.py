"""Finding the files behind a path, and opening them whatever their packing."""

import bz2
import gzip
import io
import lzma
import os
import re
import sys
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path, PurePath
from typing import IO, Any, Literal

from backports import zstd

from longtail.core.console import log
from longtail.core.errors import LongtailError
from longtail.core.params import Settings
from longtail.core.paths import Url, files_under

Format = Literal["auto", "csv", "jsonl", "parquet", "excel", "lines"]
File = Path | Url | zipfile.Path
Line = tuple[int, str]  # its number, and its text without the line end

STDIN = Path("-")
MAX_LINE = 256 * 2**20  # characters; a JSON array may be a single line
_DECOMPRESS: dict[str, Callable[..., Any]] = {
    ".gz": gzip.open,
    ".gzip": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    # Reddit's dumps use the longest window, 2 GiB, which zstd refuses by default.
    ".zst": partial(zstd.open, options={zstd.DecompressionParameter.window_log_max: 31}),
}
DAMAGED = (OSError, EOFError, zipfile.BadZipFile, zlib.error, lzma.LZMAError, zstd.ZstdError)
_BY_SUFFIX: dict[str, Format] = {
    ".csv": "csv",
    ".tsv": "csv",
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".json": "jsonl",
    ".xlsx": "excel",
    ".xlsm": "excel",
}
# pandas's docs add the codec, as in x.parquet.gzip. Arrow files are read by the same code.
_PARQUET = {".parquet", ".parq", ".pq", ".arrow", ".feather"}
_ZIP_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA)
_NOT_DATA = re.compile(r"[._]|~\$")  # hidden files, manifests and Excel's lock files
_NOTES = re.compile(r"(?i:readme\b|licen[sc]e(\.\w+)?$)|LICEN[SC]E(\b|_)|.*\.xml$")
_HUB = re.compile(r"(dataset_(dict|infos?)|state)\.json|cache-.*\.arrow")  # what `datasets` adds
_ACCOUNT_POSTS = re.compile(r"(community-)?tweets?(-part\d+)?\.js")


@dataclass(frozen=True)
class Layout:
    columns: Mapping[str, str | None] = field(default_factory=dict)  # by role
    file_format: Format = "auto"
    encoding: str = "utf-8"
    sheet: str | None = None
    gaps: bool = False  # whether a file may lack some of several label columns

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


def natural_sort_key(file: File) -> list[str | int]:
    parts = re.split(r"([0-9]+)", str(file).casefold())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)]


def _members(file: Path | Url) -> list[File]:
    if PurePath(file.name).suffix.lower() != ".zip":
        return [file]
    try:
        archive = zipfile.ZipFile(file if isinstance(file, Path) else file.open("rb"))
    except zipfile.BadZipFile:
        raise LongtailError(f"{file} is a damaged zip file; download or copy it again") from None
    members: list[File] = []
    for entry in archive.infolist():
        folders = PurePath(entry.filename).parts[:-1]
        if entry.is_dir() or any(name.startswith((".", "__MACOSX")) for name in folders):
            continue
        if entry.flag_bits & 1 or entry.compress_type not in _ZIP_METHODS:
            cause = "has a password" if entry.flag_bits & 1 else "uses a method such as Deflate64"
            raise LongtailError(f"{file} {cause}, so it cannot be read; unpack it first")
        members.append(zipfile.Path(archive, entry.filename))
    return _only_data(members, str(file))


def _only_data(files: list[Any], within: str) -> list[Any]:
    names = {file.name for file in files}
    if names & {"manifest.js", "account.js"} and any(map(_ACCOUNT_POSTS.fullmatch, names)):
        _say_once(f"{within} is an X archive, so only its tweets are read, without note-tweet.js")
        return [file for file in files if _ACCOUNT_POSTS.fullmatch(file.name)]
    if {"payload_details.js", "tweets.csv"} <= names:  # the same, from before 2019
        return [file for file in files if file.name == "tweets.csv"]
    left_out = {
        file.name
        for file in files
        if _NOT_DATA.match(file.name)
        or ({"dataset_info.json", "dataset_infos.json"} & names and _HUB.fullmatch(file.name))
        or file.name.startswith("sample_submission")  # Kaggle's, whose labels are placeholders
        or (_NOTES.match(file.name) and file_format(file, "auto") == "auto")
    }
    if named := sorted(n for n in left_out if not n.startswith((".", "~", "_manifest.", "_SUCC"))):
        more = ", ..." if named[5:] else ""
        _say_once(f"{within}: not read as data: {', '.join(named[:5])}{more}")
    return [file for file in files if file.name not in left_out]


@cache
def _say_once(message: str) -> None:
    log.info("%s", message)


def data_files(paths: Iterable[Path | Url]) -> list[File]:
    """The files named, with each folder's and zip's in name order: 9 comes before 10."""
    files: list[File] = []
    for path in paths:
        if path != STDIN and not path.exists():
            raise LongtailError(f"{path} does not exist; check the path")
        listed: list[Any] = list(path.files() if isinstance(path, Url) else files_under(path))
        if listed != [path]:
            listed = _only_data(listed, str(path))
        if not (members := [member for file in listed for member in _members(file)]):
            raise LongtailError(f"{path} holds no data files; check the path")
        files += sorted(members, key=natural_sort_key)
    return files


def display_name(file: File) -> str:
    return "standard input" if str(file) == "-" else str(file)


def plain_name(file: File) -> PurePath:
    """The file's name without the suffix of its compression."""
    name = PurePath(file.name)
    return name.with_suffix("") if name.suffix.lower() in _DECOMPRESS else name


def file_format(file: File, chosen: Format) -> Format:
    """The `chosen` format, or else the suffix's. It stays auto if only the content can tell."""
    if chosen != "auto":
        return chosen
    name = PurePath(file.name.lower())
    is_parquet = not _PARQUET.isdisjoint(name.suffixes[-2:])
    return _BY_SUFFIX.get(plain_name(file).suffix.lower(), "parquet" if is_parquet else "auto")


def open_binary(file: File) -> IO[bytes]:
    if str(file) == "-":
        return sys.stdin.buffer
    if decompress := _DECOMPRESS.get(PurePath(file.name).suffix.lower()):
        if file_format(file, "auto") == "parquet":
            with file.open("rb") as stream:
                if stream.read(4) == b"PAR1":  # the suffix names the codec inside it
                    return file.open("rb")
        return decompress(file if isinstance(file, Path) else file.open("rb"))
    return file.open("rb")


def read_lines(file: File, encoding: str, *, keep_lone_cr: bool = False) -> Iterator[Line]:
    """With `keep_lone_cr`, a line that a carriage return alone ends still ends in it."""
    newline = "" if keep_lone_cr else None
    with io.TextIOWrapper(open_binary(file), encoding=encoding, newline=newline) as stream:
        for number, text in enumerate(iter(lambda: stream.readline(MAX_LINE + 1), ""), start=1):
            if len(text) > MAX_LINE:
                raise LongtailError(f"line {number} is over the limit of {MAX_LINE:,} characters")
            if "\0" in text:
                raise LongtailError(
                    f"line {number} holds a NUL, so this is not {encoding} text; save it as UTF-8 "
                    "CSV, JSON Lines, Parquet or .xlsx, or name its encoding"
                )
            yield number, text.removesuffix("\r\n").removesuffix("\n").removeprefix("\ufeff")


def refuse_overwriting(output: Path, inputs: Iterable[Path], replaced: Iterable[Path] = ()) -> None:
    """An output may not replace an input, nor lie where a later run would read it as one.

    Files are compared by identity, since links give one file many paths. For an output that is a
    folder, `replaced` names the files in it that may be written anew.
    """
    around = [output, *output.resolve().parents, *Path(os.path.normpath(output.absolute())).parents]
    taken = {_identity(place) for place in (*around, *replaced)} - {None}
    for path in inputs:
        if path == STDIN:
            read = {Path("/dev/stdin")} if output.is_file() else set()
        else:
            files = [file.relative_to(path) for file in files_under(path)]
            read = {path, *(path / place for file in files for place in (file, *file.parents))}
        if not taken.isdisjoint(map(_identity, read)):
            where = "lies within the input" if path.is_dir() else "is the input"
            name = "on stdin" if path == STDIN else path
            raise LongtailError(f"{output} {where} {name}; choose another output")


def _identity(path: Path) -> tuple[int, int] | None:
    return (path.stat().st_dev, path.stat().st_ino) if path.exists() else None


def refuse_overwriting_shards(folder: Path | Url, inputs: Sequence[Path | Url]) -> None:
    """Like `refuse_overwriting`, and also refuses an input that a new shard would replace."""

    def absolute(place: Path | Url) -> PurePath:
        return PurePath(str(place)) if isinstance(place, Url) else place.resolve()

    for path in inputs:
        if path != STDIN and absolute(folder).is_relative_to(absolute(path)):
            where = "is" if absolute(folder) == absolute(path) else "lies within"
            raise LongtailError(f"{folder} {where} the input {path}; choose another output")
        if absolute(path).match("part-*.parquet") and absolute(path).parent == absolute(folder):
            raise LongtailError(f"{path} is an input, which would be lost; choose another folder")
    if isinstance(folder, Path):
        local = [path for path in inputs if isinstance(path, Path)]
        refuse_overwriting(folder, local, folder.glob("part-*.parquet"))
