"""Sentences for the model card that credit the authors of its data."""

from collections.abc import Sequence

from longtail.corpora.catalogue import DATA_SETS
from longtail.corpora.label_schemes import COMBINED

_POOLS = {
    "public": "TweetEval (Barbieri et al. 2020) and Davidson et al. (2017)",
    "tweeteval": "TweetEval (Barbieri et al. 2020)",
    "solid": "SOLID (Rosenthal et al. 2021)",
    "sample": "longtail's model-written sample",
}


def gold_credit(name: str, sources: Sequence[str] | None = None) -> str:
    """`sources` are those that a combined set trains on."""
    if sources:
        credits = (
            f"The source {source} is {DATA_SETS[source].credit}."
            if source in DATA_SETS
            else f"The source {source} is this project's own."
            for source in sources
        )
        return f"Its labelled posts come from these sources. {' '.join(credits)}"
    if name == COMBINED:
        return "Its labelled posts come from several sources, which data.sources lists."
    if name in DATA_SETS:
        return f"Its labelled posts are {DATA_SETS[name].credit}."
    return "Its labelled posts are this project's own files."


def pool_credit(name: str) -> str:
    return f"Its unlabelled posts come from {_POOLS.get(name, 'files of this project')}."
