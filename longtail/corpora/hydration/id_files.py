"""Reading files of tweet IDs."""

from array import array
from collections.abc import Iterable

import numpy as np

from longtail.corpora.tables.files import File, display_name
from longtail.corpora.tables.ids import IdAudit
from longtail.corpora.tables.layout import Layout
from longtail.corpora.tables.reader import read_rows
from longtail.corpora.tables.roles import Need


def read_ids(files: Iterable[File], layout: Layout, need: Need = "id") -> np.ndarray:
    """Every ID of a row without text, in order. Damaged ones are refused before any is used."""
    ids = array("Q")
    for file in files:
        audit = IdAudit(display_name(file))
        for row in read_rows(file, layout, need, wanted=()):
            if row.values.get("id"):
                ids.append(audit.parse(row.values["id"], row.place))
        audit.finish()
    return np.array(ids, np.uint64)
