"""Keeping a forked `configure` from listing and parsing the same source files again."""

import hashlib
import os
import pickle
from functools import cache
from pathlib import Path


def share_parsed_source():
    """Parses are kept by each file's bytes, and listings only until this process ends."""
    from longtail.core import source

    parse, folder = source._parse, Path(os.environ["PARSED_SOURCE"])

    @cache
    def parse_once(text, file, package):
        path = folder / f"{package}-{hashlib.sha256(text).hexdigest()}"
        if not path.exists():
            path.write_bytes(pickle.dumps(parse(text, file, package)))
        return pickle.loads(path.read_bytes())

    source._parse, source._source_file = parse_once, cache(source._source_file)
    source._data_files = cache(lambda package, listed=source._data_files: list(listed(package)))
