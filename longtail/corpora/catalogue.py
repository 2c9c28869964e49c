"""The labelled data sets: their files, classes and official tests."""

from collections.abc import Mapping
from dataclasses import dataclass, field

SAMPLE_TWEETS = "sample/tweets.csv"
DAVIDSON_TWEETS = "davidson/labeled_data.csv"


@dataclass(frozen=True)
class OfficialTest:
    tweets: str
    labels: str  # id,label rows with no header


@dataclass(frozen=True)
class DataSet:
    file: str
    label_column: str | None  # None where the file has no header
    labels: Mapping[str, str]  # from the file's labels to class names, in the classes' order
    hate_classes: tuple[str, ...]
    credit: str  # completes "Its labelled posts are", on a model card
    has_text: bool = True
    tests: Mapping[str, OfficialTest] = field(default_factory=dict)

    @property
    def files(self) -> list[str]:
        return [self.file, *(name for t in self.tests.values() for name in (t.tweets, t.labels))]


BOTH = "both"  # Waseem's label for a tweet that is racist and sexist: a few dozen rows at most
NO_LABEL = "NULL"  # OLID's label at a level that does not apply to the tweet

_OLID = "OLID, the work of Zampieri et al. (2019) and their annotators"
_DAVIDSON = "the work of Davidson et al. (2017) and their annotators"
_ZHANG = "the work of Waseem and Hovy (2016) and Waseem (2016), as Zhang and Luo (2019) compiled it"
_SAMPLE = "longtail's sample, which is model-written and model-labelled: it is only a demonstration"


def _same(*classes: str) -> dict[str, str]:
    return {name: name for name in classes}


def _olid(level: str, classes: tuple[str, ...], hateful: str) -> DataSet:
    suffix = "" if level == "a" else f"_{level}"
    tests = {
        f"olid{suffix}": OfficialTest(
            f"olid/testset-level{level}.tsv", f"olid/labels-level{level}.csv"
        ),
        f"offenseval2020{suffix}": OfficialTest(
            f"offenseval2020/test_{level}_tweets.tsv",
            f"offenseval2020/english{level.upper()}-goldlabels.csv",
        ),
    }
    file = "olid/olid-training-v1.0.tsv"
    return DataSet(file, f"subtask_{level}", _same(*classes), (hateful,), _OLID, tests=tests)


def _zhang(name: str) -> DataSet:
    labels = {"0": "racism", "1": "sexism", "2": "neither", "3": BOTH}
    return DataSet(
        f"zhang/{name}.csv", "class", labels, ("racism", "sexism", BOTH), _ZHANG, has_text=False
    )


DATA_SETS = {
    "olid": _olid("a", ("NOT", "OFF"), "OFF"),
    "olid_b": _olid("b", ("TIN", "UNT"), "TIN"),
    "olid_c": _olid("c", ("IND", "GRP", "OTH"), "GRP"),
    "dt": DataSet(
        DAVIDSON_TWEETS,
        "class",
        {"0": "hate", "1": "not_hate", "2": "not_hate"},
        ("hate",),
        _DAVIDSON,
    ),
    "davidson": DataSet(
        DAVIDSON_TWEETS,
        "class",
        {"0": "hate", "1": "offensive", "2": "neither"},
        ("hate",),
        _DAVIDSON,
    ),
    **{name: _zhang(name) for name in ("wz", "wz_pj", "wz_s_amt", "wz_s_exp", "wz_s_gb")},
    "waseem": DataSet(
        "waseem/NAACL_SRW_2016.csv",
        None,
        {"racism": "racism", "sexism": "sexism", "none": "neither"},
        ("racism", "sexism"),
        "the work of Waseem and Hovy (2016)",
        has_text=False,
    ),
    "founta": DataSet(
        "founta/hatespeech_labels.csv",
        "label",
        _same("hateful", "abusive", "spam", "normal"),
        ("hateful",),
        "the work of Founta et al. (2018) and their annotators",
        has_text=False,
    ),
    "sample": DataSet(SAMPLE_TWEETS, "label", _same("NOT", "OFF"), ("OFF",), _SAMPLE),
}
