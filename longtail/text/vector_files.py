"""Reading a user's word vectors: word2vec text or binary, GloVe text, or fastText."""

import re
from collections.abc import Collection
from itertools import chain
from pathlib import Path

import numpy as np
import smart_open
from gensim.models import KeyedVectors
from gensim.models.fasttext import load_facebook_vectors

from longtail.runtime.errors import LongtailError, first_line

_FASTTEXT_MAGIC = (793712314).to_bytes(4, "little")
_HEADER = re.compile(r"\s*(\d+)[ \t]+(\d+)\s*")
_TEXT_ROW = re.compile(rb"\s*\S+[ \t]+[-+.\d][-+.,\deE \t]*(\r?\n|$)")


def read_vectors(path: Path, wanted: Collection[str], common_words: int) -> KeyedVectors:
    """The file's vectors; of a text file, only its first `common_words` and those `wanted`."""
    try:
        with smart_open.open(path, "rb") as stream:
            first, second = stream.readline(64), stream.read(256)
        if first.startswith(_FASTTEXT_MAGIC):
            return load_facebook_vectors(str(path))
        if re.fullmatch(rb"\d+ \d+\n", first) and not _TEXT_ROW.match(second):
            return KeyedVectors.load_word2vec_format(path, binary=True, unicode_errors="replace")
        return _read_text(path, wanted, common_words)
    except (ValueError, EOFError, AssertionError, NotImplementedError) as error:
        raise LongtailError(
            f"{path}: {first_line(error)}; it must hold word2vec (text or binary), GloVe or "
            "fastText vectors, plain or compressed with gzip or bzip2"
        ) from None


def _read_text(path: Path, wanted: Collection[str], common_words: int) -> KeyedVectors:
    """gensim's own reader keeps every row, and fails on GloVe's words that hold spaces."""
    vectors: dict[str, np.ndarray] = {}
    with smart_open.open(path, encoding="utf-8-sig") as stream:
        lines = ((number, line) for number, line in enumerate(stream, start=1) if line.strip())
        first = next(lines, (0, ""))
        header = _HEADER.fullmatch(first[1])
        width = int(header[2]) if header else len(first[1].split()) - 1
        if width < 1:
            raise ValueError("it starts with neither a size nor a vector")
        rows = 0
        for rows, (number, line) in enumerate(lines if header else chain([first], lines), start=1):
            word, *values = line.replace("\t", " ").rstrip(" \r\n").rsplit(" ", width)
            if len(values) != width:
                raise ValueError(f"line {number} has {len(values)} numbers, not {width}")
            if word not in vectors and (rows <= common_words or word in wanted):
                try:
                    vectors[word] = np.array(values, np.float32)
                except ValueError as error:
                    raise ValueError(f"line {number}: {error}") from None
    if header and rows != int(header[1]):
        raise ValueError(f"its header announces {header[1]} vectors but holds {rows}")
    table = KeyedVectors(width)
    if vectors:
        table.add_vectors(list(vectors), list(vectors.values()))
    return table
