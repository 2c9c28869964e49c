"""Sentences for the model card that credit the authors of its data."""

from longtail.corpora.catalogue import DATA_SETS

_POOLS = {
    "public": "TweetEval (Barbieri et al. 2020) and Davidson et al. (2017)",
    "solid": "SOLID (Rosenthal et al. 2021)",
    "sample": "longtail's model-written sample",
}


def gold_credit(name: str) -> str:
    if name in DATA_SETS:
        return f"Its labelled posts are {DATA_SETS[name].credit}."
    return "Its labelled posts are this project's own files."


def pool_credit(name: str) -> str:
    return f"Its unlabelled posts come from {_POOLS.get(name, 'files of this project')}."
