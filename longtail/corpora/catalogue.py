"""The labelled data sets: their files, classes and official tests."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from pydantic import field_validator

from longtail.runtime.params import Settings

SAMPLE_TWEETS = "sample/tweets.csv"
DAVIDSON_TWEETS = "davidson/labeled_data.csv"


@dataclass(frozen=True)
class OfficialTest:
    tweets: str
    labels: str  # id,label rows with no header


@dataclass(frozen=True)
class DataSet:
    file: str
    label_column: str
    labels: Mapping[str, str]  # from the file's labels to class names, in the classes' order
    hate_classes: tuple[str, ...]
    has_text: bool = True
    tests: Mapping[str, OfficialTest] = field(default_factory=dict)

    @property
    def files(self) -> list[str]:
        return [self.file, *(name for t in self.tests.values() for name in (t.tweets, t.labels))]


BOTH = "both"  # Waseem's label for a tweet that is racist and sexist: a few dozen rows at most

DATA_SETS = {
    "olid": DataSet(
        "olid/olid-training-v1.0.tsv",
        "subtask_a",
        {"NOT": "NOT", "OFF": "OFF"},
        ("OFF",),
        tests={
            "olid": OfficialTest("olid/testset-levela.tsv", "olid/labels-levela.csv"),
            "offenseval2020": OfficialTest(
                "offenseval2020/test_a_tweets.tsv", "offenseval2020/englishA-goldlabels.csv"
            ),
        },
    ),
    "dt": DataSet(
        DAVIDSON_TWEETS, "class", {"0": "hate", "1": "not_hate", "2": "not_hate"}, ("hate",)
    ),
    "davidson": DataSet(
        DAVIDSON_TWEETS, "class", {"0": "hate", "1": "offensive", "2": "neither"}, ("hate",)
    ),
    "wz": DataSet(
        "zhang/wz.csv",
        "class",
        {"0": "racism", "1": "sexism", "2": "neither", "3": BOTH},
        ("racism", "sexism", BOTH),
        has_text=False,
    ),
    "sample": DataSet(SAMPLE_TWEETS, "label", {"NOT": "NOT", "OFF": "OFF"}, ("OFF",)),
}


class DataSettings(Settings):
    name: str
    keep_both: bool

    @field_validator("name")
    @classmethod
    def _in_catalogue(cls, name: str) -> str:
        if name not in DATA_SETS:
            raise ValueError(f"choose one of {', '.join(DATA_SETS)}")
        return name
