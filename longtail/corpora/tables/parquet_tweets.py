"""Reading tweets from Parquet a column at a time, which is far quicker than row by row.

It gives the row reader's tables, and so takes only files in which no cell needs a closer look.
"""

from collections.abc import Iterable, Iterator
from functools import cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from longtail.corpora.tables import columns
from longtail.corpora.tables.files import File, file_format, open_binary
from longtail.corpora.tables.json_formats import DELETED
from longtail.corpora.tables.layout import Layout
from longtail.runtime.errors import LongtailError

_BATCH_ROWS = 4096


def plain_columns(file: File, layout: Layout) -> dict[str, str] | None:
    """The columns of the text and any ID, or None if the file must be read row by row."""
    if file_format(file, layout.file_format) != "parquet" or str(file) == "-":
        return None
    try:
        with open_binary(file) as stream:
            schema = pq.ParquetFile(stream).schema_arrow
        columns.check_width(schema.names)
        roles = columns.assign(schema.names, ["text"], ["id"], layout.given)
    except (LongtailError, OSError, ValueError, pa.ArrowException):
        return None  # the row reader says what is wrong
    if DELETED in schema.names or columns.shorter_text(schema.names, roles):
        return None
    kinds = {role: schema.field(name).type for role, name in roles.items()}
    texts = (pa.string(), pa.large_string(), pa.string_view())
    plain = (k in texts or (role == "id" and pa.types.is_integer(k)) for role, k in kinds.items())
    return roles if all(plain) else None


def read_batches(file: File, roles: dict[str, str], first: int) -> Iterator[pa.Table]:
    """Tables of `id` and `text`. Without a column of IDs, the rows are numbered from `first`."""
    with open_binary(file) as stream:
        for batch in pq.ParquetFile(stream).iter_batches(_BATCH_ROWS, columns=[*roles.values()]):
            batch.validate(full=True)  # Parquet does not check that its strings are UTF-8
            numbers = pa.array(np.arange(first, first + len(batch)))
            ids = batch[roles["id"]] if "id" in roles else numbers
            yield pa.table({"id": _stripped(ids), "text": _stripped(batch[roles["text"]])})
            first += len(batch)


def _stripped(cells: pa.Array) -> pa.Array:
    return pc.utf8_trim(cells.cast(pa.string()).fill_null(""), _white_space())


@cache
def _white_space() -> str:
    """What `str.strip` removes. All of it lies in Unicode's basic plane."""
    return "".join(filter(str.isspace, map(chr, range(0x10000))))


def recut(batches: Iterable[pa.Table], size: int, characters: float) -> Iterator[pa.Table]:
    """The same rows, in tables that end at `size` rows or once their texts have `characters`."""
    held: list[pa.Table] = []
    rows, room = size, characters
    for batch in batches:
        while len(batch):
            totals = np.cumsum(pc.utf8_length(batch["text"][:rows]).to_numpy())
            count = min(len(totals), int(np.searchsorted(totals, room)) + 1)
            held.append(batch[:count])
            batch, rows, room = batch[count:], rows - count, room - totals[count - 1]
            if not rows or room <= 0:
                yield pa.concat_tables(held).combine_chunks()
                held, rows, room = [], size, characters
    if held:
        yield pa.concat_tables(held).combine_chunks()
