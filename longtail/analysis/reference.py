"""Whether an older model can fairly be scored on today's test sets."""

from pathlib import Path

from longtail.corpora import seen_hashes
from longtail.corpora.near_duplicates import near_duplicate_key
from longtail.corpora.splits import Splits
from longtail.runtime.console import log
from longtail.runtime.errors import LongtailError
from longtail.scoring.folder import read_description


def check_reference(folder: Path, splits: Splits) -> None:
    classes = read_description(folder).classes
    if set(classes) != set(splits.classes):
        raise LongtailError(
            f"{folder} has the classes {', '.join(classes)}, and the data has "
            f"{', '.join(splits.classes)}; name another evaluate.reference"
        )
    if not (folder / seen_hashes.GOLD).exists():
        log.warning(
            "%s does not record its training tweets, so it may have seen test tweets", folder
        )
    trained_on = set(seen_hashes.read_hashes(folder / seen_hashes.GOLD))
    for name, table in splits.tests.items():
        if count := sum(
            near_duplicate_key(text) in trained_on for text in table["text"].to_pylist()
        ):
            raise LongtailError(
                f"{folder} was trained on {count:,} tweets of the test set {name}, which would "
                "flatter it; keep the split that it had, or clear evaluate.reference"
            )
