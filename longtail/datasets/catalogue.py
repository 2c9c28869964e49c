"""The public data sets: their files, labels and credit, and how their rows are read."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from longtail.core.errors import LongtailError
from longtail.core.labels import COMBINED
from longtail.datasets.annotations import Tweet
from longtail.datasets.rows import as_tweets
from longtail.datasets.tables.columns import Need
from longtail.datasets.tables.delimited import split_line
from longtail.datasets.tables.files import Layout, read_lines
from longtail.datasets.tables.header import find_header
from longtail.datasets.tables.reader import read_rows

SAMPLE_TWEETS = "sample/tweets.csv"
DAVIDSON_TWEETS = "davidson/labeled_data.csv"


@dataclass(frozen=True)
class OfficialTest:
    tweets: str
    labels: str | None = None  # a file of IDs and labels; None if they are beside the tweets
    label_column: str | None = None  # these two only where they differ from the set's
    text_column: str | None = None


@dataclass(frozen=True)
class DataSet:
    file: str
    label_column: str | None  # None where the file has no header
    labels: Mapping[str, str]  # from the file's labels to class names, in the classes' order
    hate_classes: tuple[str, ...]
    credit: str  # completes "Its labelled posts are", on a model card
    has_text: bool = True
    tests: Mapping[str, OfficialTest] = field(default_factory=dict)
    validation: OfficialTest | None = None
    more_files: tuple[str, ...] = ()  # laid out as `file` is, and joined to it
    text_column: str | None = None  # only if its name is unusual
    split_column: str | None = None  # says train, dev or test; that test set has the set's name
    subclass_column: str | None = None
    subclasses: tuple[str, ...] = ()  # CLASS/VALUE, for each value in that column
    merges_repeats: bool = False  # whether a text that is listed again in a part is kept once
    test_only: bool = False  # whether all of it is one test set

    @property
    def files(self) -> list[str]:
        parts = filter(None, [self.validation, *self.tests.values()])
        names = (name for part in parts for name in (part.tweets, part.labels) if name)
        return list(dict.fromkeys([self.file, *self.more_files, *names]))

    @property
    def classes(self) -> list[str]:
        return list(dict.fromkeys(self.labels.values()))

    def read_main(self, raw: Path) -> list[Tweet]:
        """The rows of the main files. With a split column, each says which part it is in."""
        columns = {"text": self.text_column, "label": self.label_column}
        columns |= {"split": self.split_column, "subclass": self.subclass_column}
        paths = (raw / name for name in (self.file, *self.more_files))
        return [t for path in paths for t in self._in_classes(self._read(path, columns), path)]

    def read_test(self, test: OfficialTest, raw: Path) -> list[Tweet]:
        columns = {"text": test.text_column or self.text_column}
        labels = raw / (test.labels or test.tweets)
        if labels == raw / test.tweets:
            tweets = self._read(labels, columns | {"label": test.label_column or self.label_column})
        else:
            tweets = _with_labels(self._read(raw / test.tweets, columns), labels, test)
        return self._in_classes(tweets, labels)

    def _read(self, path: Path, columns: Mapping[str, str | None]) -> list[Tweet]:
        wanted = ["id", *(role for role, name in columns.items() if name or role == "label")]
        need: Need = "text" if self.has_text else "id"
        return as_tweets(path, read_rows(path, Layout(columns), need, wanted))

    def _in_classes(self, tweets: list[Tweet], path: Path) -> list[Tweet]:
        # A test file may give the classes' names where the main file has codes.
        classes = {**_same(*self.classes), _NO_LABEL: "", "": "", **self.labels}
        if unknown := [tweet.label for tweet in tweets if tweet.label not in classes]:
            raise LongtailError(
                f"{path} has the label {unknown[0]!r}; use {', '.join(self.labels)}"
            )
        if not any(tweet.label for tweet in tweets):
            raise LongtailError(f"{path} has no labels; name their column in its catalogue entry")
        return [tweet._replace(label=classes[tweet.label]) for tweet in tweets]


def _with_labels(tweets: list[Tweet], path: Path, test: OfficialTest) -> list[Tweet]:
    """The file is a table with a header, or has `id,label` or just a label on each line."""
    layout = Layout({"label": test.label_column})
    lines = [text for _, text in read_lines(path, layout.encoding) if text.strip()]
    if (header := find_header(lines[:1], layout.given)) and header.roles > 1:
        rows = read_rows(path, layout, "id", ("label",))
        pairs = [[row.values["id"], row.values.get("label", "")] for row in rows]
    else:
        pairs = [split_line(text, "\t" if "\t" in text else ",") for text in lines]
    if len(pairs) == len(tweets) and all(len(cells) == 1 for cells in pairs):
        return [t._replace(label=label.strip()) for t, (label,) in zip(tweets, pairs, strict=True)]
    labels = {cells[0].strip(): cells[1].strip() for cells in pairs if len(cells) == 2}
    if missing := [tweet.id for tweet in tweets if tweet.id not in labels]:
        raise LongtailError(
            f"{path} has no label for the ID {missing[0]!r} of {test.tweets}; give each test "
            "tweet a row of its ID and its label"
        )
    return [tweet._replace(label=labels[tweet.id]) for tweet in tweets]


BOTH = "both"  # Waseem's label for a tweet that is racist and sexist: a few dozen rows at most
_NO_LABEL = "NULL"  # OLID's label at a level that does not apply to the tweet

_OLID = "OLID, the work of Zampieri et al. (2019) and their annotators"
_DAVIDSON = "the work of Davidson et al. (2017) and their annotators"
_ZHANG = "the work of Waseem and Hovy (2016) and Waseem (2016), as Zhang and Luo (2019) compiled it"
_COPY = "and their annotators, as Röttger et al. (2022) prepared it"
_HATE = {"1": "hate", "0": "not_hate"}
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
    "olid": replace(
        _olid("a", ("NOT", "OFF"), "OFF"),
        subclass_column="subtask_c",
        subclasses=("OFF/IND", "OFF/GRP", "OFF/OTH"),
    ),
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
    "dynahate": DataSet(
        "dynahate/train_20000_rs1.csv",
        "label",
        _HATE,
        ("hate",),
        f"DynaHate, the work of Vidgen et al. (2021) {_COPY}",
        # The files are overlapping samples, and their names say nothing of a row's official split.
        more_files=tuple(
            f"dynahate/{name}.csv"
            for name in ("train_20000_rs2", "train_20000_rs3", "dev_500", "test_2000")
        ),
        split_column="split",
        merges_repeats=True,
    ),
    "measuring": DataSet(
        "measuring/train_20692.csv",
        "label",
        _HATE,
        ("hate",),
        f"Measuring Hate Speech, the work of Kennedy et al. (2020), Sachdeva et al. (2022) {_COPY}",
        validation=OfficialTest("measuring/dev_500.csv"),
        tests={"measuring": OfficialTest("measuring/test_2000.csv")},
        merges_repeats=True,
    ),
    "edos": DataSet(
        "edos/edos_labelled_aggregated.csv",
        "label_sexist",
        {"sexist": "sexist", "not sexist": "not_sexist"},
        ("sexist",),
        "EDOS, the work of Kirk et al. (2023) and their annotators",
        split_column="split",
        merges_repeats=True,
    ),
    "hatemoji": DataSet(
        "hatemoji/train.csv",
        "label_gold",
        _HATE,
        ("hate",),
        "HatemojiBuild, the work of Kirk et al. (2022) and their annotators",
        validation=OfficialTest("hatemoji/validation.csv"),
        tests={"hatemoji": OfficialTest("hatemoji/test.csv")},
        merges_repeats=True,
    ),
    "moderation": DataSet(
        "moderation/samples-1680.jsonl.gz",
        "H",
        _HATE,
        ("hate",),
        "OpenAI's moderation test set, the work of Markov et al. (2023) and their annotators",
        text_column="prompt",
        merges_repeats=True,
        test_only=True,
    ),
    "sample": DataSet(SAMPLE_TWEETS, "label", _same("NOT", "OFF"), ("OFF",), _SAMPLE),
}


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
