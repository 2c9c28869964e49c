"""The public files that behavioural tests read, which must stay out of training and the pool."""

from collections.abc import Iterable, Mapping
from pathlib import Path

from longtail.corpora.downloads import locate, public_files
from longtail.corpora.near_duplicates import near_duplicate_key
from longtail.corpora.tables.layout import Layout
from longtail.corpora.tables.reader import read_rows
from longtail.runtime.console import log
from longtail.runtime.errors import UnavailableError

# By the key in the `behaviour` block that turns the test on.
SUITES = {
    "hatecheck": "hatecheck/test_suite_cases.csv",
    "everyday": "tweeteval/emoji/test_text.txt",
}
LEFT_OUT = "left_out_twins.txt"  # in a combined set's splits: the keys of sources with use: test
_LAYOUTS = {"hatecheck": Layout({"text": "test_case"}), "everyday": Layout(file_format="lines")}


def locate_suites(names: Iterable[str], mirrors: list[Path]) -> dict[str, Path]:
    """A local copy of each suite's file that can be had, by the file's name."""
    found = {}
    for name in names:
        try:
            found[SUITES[name]] = locate(public_files()[SUITES[name]], mirrors)
        except UnavailableError as error:
            log.warning(
                "warning: copies of the %s test's posts may be trained on: %s. Then run "
                "`dvc repro --force fetch`",
                name,
                error,
            )
    return found


def suite_keys(raw: Path) -> dict[str, set[bytes]]:
    """The near-duplicate keys of each suite that the fetch stage put in `raw`."""
    return {
        name: {
            near_duplicate_key(row.values["text"])
            for row in read_rows(raw / file, _LAYOUTS[name], wanted=())
        }
        for name, file in SUITES.items()
        if (raw / file).exists()
    }


def drop_reasons(suites: Mapping[str, set[bytes]]) -> dict[str, set[bytes]]:
    """The same keys, by the reason that is counted when a row has one of them."""
    return {f"twin_of_{name}": keys for name, keys in suites.items()}
