"""The tables about the sets' words: their uniqueness, and what each vector source lacks."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from longtail.reporting.tables import Share, Table, share
from longtail.studies.long_tail.results import SetResults

_ALL = "all"
_RANGES = {"u = 0": (0, 0), "u ≤ 0.2": (0, 0.2), "u ≥ 0.4": (0.4, 1)}
# The shares that the paper gives in its text, all for one set.
_QUOTED_SET = "wz_s_amt"
_QUOTED = {
    ("u = 0", _ALL): 0.30,
    ("u = 0", "racism"): 0.48,
    ("u = 0", "sexism"): 0.52,
    ("u ≤ 0.2", "racism"): 0.81,
    ("u ≤ 0.2", "sexism"): 0.76,
    ("u ≥ 0.4", "racism"): 0.03,
    ("u ≥ 0.4", "sexism"): 0.02,
    ("u ≥ 0.4", "neither"): 0.17,
}
_UNIQUENESS = (
    "u is the share of a tweet's distinct words that occur in its class alone. Tweets with no "
    "words are left out.",
    "Departures from the paper: simplemma's lemmas and scikit-learn's stop words; hashtags are "
    "segmented with other word statistics; sets published as IDs hold only the tweets that were "
    "found.",
)
_LISTED = (
    "Words are made of letters, and one is covered if the source lists it whole. Input tables and "
    "fastText also build vectors for words that they do not list."
)


def uniqueness_tables(sets: Sequence[SetResults]) -> Iterator[Table]:
    rows, quoted = [], []
    for results in sets:
        values = results.tweets["uniqueness"].to_numpy()
        groups = {_ALL: values} | {
            n: values[results.true == i] for i, n in enumerate(results.classes)
        }
        for name, group in groups.items():
            scored = group[~np.isnan(group)]
            shares = {
                label: share(np.sum((low <= scored) & (scored <= high)), len(scored))
                for label, (low, high) in _RANGES.items()
            }
            rows.append([results.name, name, len(scored), *shares.values()])
            quoted += [
                [name, label, Share(_QUOTED[label, name]), here]
                for label, here in shares.items()
                if results.name == _QUOTED_SET and (label, name) in _QUOTED
            ]
    yield Table("uniqueness", "Uniqueness", ["Set", "Class", "Tweets", *_RANGES], rows, _UNIQUENESS)
    if quoted:
        title = f"Uniqueness on {_QUOTED_SET}, beside the paper's"
        header = ["Class", "Range", "Paper", "Here"]
        yield Table("uniqueness_in_the_paper", title, header, quoted, _UNIQUENESS)


def coverage_tables(
    counts: Mapping[str, Mapping[str, Mapping[str, int]]], sources: str
) -> Iterator[Table]:
    """`counts` is keyed by set, then by source. `sources` is a note on what the sources are."""
    pairs = [(name, source, c) for name, each in counts.items() for source, c in each.items()]
    yield Table(
        "out_of_vocabulary",
        "Words that each vector source lacks",
        ["Set", "Vectors", "Distinct words", "Distinct words missing", "Running words missing"],
        [
            [
                *(name, source, c["words"]),
                *(share(c[f"{unit}_missing"], c[unit]) for unit in ("words", "tokens")),
            ]
            for name, source, c in pairs
        ],
        [_LISTED, sources],
    )
    yield Table(
        "hashtag_coverage",
        "Hashtags that each vector source covers",
        ["Set", "Vectors", "Distinct hashtags", "Before normalising", "After normalising"],
        [
            [
                *(name, source, c["hashtags"]),
                *(share(c[f"hashtags_{when}"], c["hashtags"]) for when in ("before", "after")),
            ]
            for name, source, c in pairs
        ],
        [
            "Before normalising, a hashtag is covered if it is listed with or without its mark; "
            "after, if every word that it becomes is.",
            *(_LISTED, sources),
        ],
    )
