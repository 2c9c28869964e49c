"""The public data sets: their files, labels and credit, and how their rows are read.

To add one, give it an entry in DATA_SETS, and each of its files a line in PINS below that.
"""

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

_SAMPLE_TWEETS = "sample/tweets.csv"
DAVIDSON_TWEETS = "davidson/labeled_data.csv"
BOTH = "both"  # Waseem's label for a tweet that is racist and sexist: a few dozen rows at most
_NO_LABEL = "NULL"  # OLID's label at a level that does not apply to the tweet

_OLID = "OLID, the work of Zampieri et al. (2019) and their annotators"
_DAVIDSON = "the work of Davidson et al. (2017) and their annotators"
_ZHANG = "the work of Waseem and Hovy (2016) and Waseem (2016), as Zhang and Luo (2019) compiled it"
_COPY = "and their annotators, as Röttger et al. (2022) prepared it"
_HATE = {"1": "hate", "0": "not_hate"}
_SAMPLE = "longtail's sample, which is model-written and model-labelled: it is only a demonstration"
_OWN = "this project's own"
_POOLS = {
    "public": "TweetEval (Barbieri et al. 2020) and Davidson et al. (2017)",
    "tweeteval": "TweetEval (Barbieri et al. 2020)",
    "solid": "SOLID (Rosenthal et al. 2021)",
    "sample": "longtail's model-written sample",
}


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
    of_tweets: bool = True  # if not, it gets no dialect test, since that uses a model of tweets

    @property
    def files(self) -> list[str]:
        parts = filter(None, [self.validation, *self.tests.values()])
        names = (name for part in parts for name in (part.tweets, part.labels) if name)
        return list(dict.fromkeys([self.file, *self.more_files, *names]))

    @property
    def classes(self) -> list[str]:
        return list(dict.fromkeys(self.labels.values()))

    @property
    def has_test_set(self) -> bool:
        """Whether it has an official one, so that none must be drawn."""
        return bool(self.tests or self.split_column or self.test_only)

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
        return as_tweets(path, read_rows(path, Layout(columns), need, wanted), with_split=True)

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
        of_tweets=False,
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
        of_tweets=False,
    ),
    "edos": DataSet(
        "edos/edos_labelled_aggregated.csv",
        "label_sexist",
        {"sexist": "sexist", "not sexist": "not_sexist"},
        ("sexist",),
        "EDOS, the work of Kirk et al. (2023) and their annotators",
        split_column="split",
        merges_repeats=True,
        of_tweets=False,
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
        of_tweets=False,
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
        of_tweets=False,
    ),
    "sample": DataSet(_SAMPLE_TWEETS, "label", _same("NOT", "OFF"), ("OFF",), _SAMPLE),
}


# Each public file's path in a mirror, its SHA-256, and a URL that is pinned to a commit.
PINS = """
olid/olid-training-v1.0.tsv 907e186e75876f1a77aeff72c97c988bdcd533493926567f7206da6f82f45ae9 https://raw.githubusercontent.com/idontflow/OLID/66fa62b22d57965986884d6b1491da2aed452f07/olid-training-v1.0.tsv
olid/testset-levela.tsv 6ba3269424e3373fc8bb9fc05c884a4545c7699c8a1386bbf5b282478af238a9 https://raw.githubusercontent.com/idontflow/OLID/66fa62b22d57965986884d6b1491da2aed452f07/testset-levela.tsv
olid/testset-levelb.tsv 7167f57e53b72659aebbb35aa2387174c5f64bd47cf3073742d7b0a5c731fd9b https://raw.githubusercontent.com/idontflow/OLID/66fa62b22d57965986884d6b1491da2aed452f07/testset-levelb.tsv
olid/testset-levelc.tsv f73f5db4c742486e1a2ad6dc1c72477120a21031ccc36204216b8b8dcc655be1 https://raw.githubusercontent.com/idontflow/OLID/66fa62b22d57965986884d6b1491da2aed452f07/testset-levelc.tsv
olid/labels-levela.csv 81e61a1d5eff67b048d8ae3fd8b5a6bcc7259c7e05a2ddfd1ca62d77f3e48626 https://raw.githubusercontent.com/idontflow/OLID/66fa62b22d57965986884d6b1491da2aed452f07/labels-levela.csv
olid/labels-levelb.csv aba4e0734de45c741020cae84f4496c29bc78efcf3f89aecd358baf2a22dda6f https://raw.githubusercontent.com/idontflow/OLID/66fa62b22d57965986884d6b1491da2aed452f07/labels-levelb.csv
olid/labels-levelc.csv 8a25b14823b451ebd3565c3a04f2a51c70394f8a35cac2a8748fee76f2186d7c https://raw.githubusercontent.com/idontflow/OLID/66fa62b22d57965986884d6b1491da2aed452f07/labels-levelc.csv
offenseval2020/test_a_tweets.tsv ae60a2a7d493fb27271b462b472d6ef60d61551aa89ce5dcff41258bd45823ea https://raw.githubusercontent.com/cozek/OffensEval2020-code/874b86f14112326c9ba09965174142bdb0acdfb0/data/test_data/test_a_tweets.tsv
offenseval2020/test_b_tweets.tsv cfe931716cca6de6b797b26a9017a18108e7ca4eabd67edd7acfa1de17a2510d https://raw.githubusercontent.com/cozek/OffensEval2020-code/874b86f14112326c9ba09965174142bdb0acdfb0/data/test_data/test_b_tweets.tsv
offenseval2020/test_c_tweets.tsv f1101cbbbcded2a9210877530758f4f6e12a81741b7d37262286e9b38d47bd40 https://raw.githubusercontent.com/cozek/OffensEval2020-code/874b86f14112326c9ba09965174142bdb0acdfb0/data/test_data/test_c_tweets.tsv
offenseval2020/englishA-goldlabels.csv 1c5de13022a8ff6dff2c513efe144f7267ce9df9cf6edef1ef62dcd138f23658 https://raw.githubusercontent.com/shaoncsecu/JAK-OffensEval/3ec8cc38dc930184cd7177afc5c041d28984cd48/data/gold_labels/englishA-goldlabels.csv
offenseval2020/englishB-goldlabels.csv 2945430987df1ea2173ebb7ab6ecfe253b4801f250913125e75fa9016ba06af6 https://raw.githubusercontent.com/shaoncsecu/JAK-OffensEval/3ec8cc38dc930184cd7177afc5c041d28984cd48/data/gold_labels/englishB-goldlabels.csv
offenseval2020/englishC-goldlabels.csv 90e92417b4fd749325d83584b92119cedd608a28a95e7fbb4c30ba8910973a46 https://raw.githubusercontent.com/shaoncsecu/JAK-OffensEval/3ec8cc38dc930184cd7177afc5c041d28984cd48/data/gold_labels/englishC-goldlabels.csv
davidson/labeled_data.csv fcb8bc7c68120ae4af04a5b9acd58585513ede11e1548ebf36a5c2040b6f6281 https://raw.githubusercontent.com/t-davidson/hate-speech-and-offensive-language/cb50f7e9eb855a99abc51423bf40df0e26d6fe30/data/labeled_data.csv
waseem/NAACL_SRW_2016.csv a23875e68792a9d66cafea3c1c42b0b563b35fbd6163a66c3c4451976ebcdcff https://raw.githubusercontent.com/zeeraktalat/hatespeech/be3196031df95e4537f382bf55967b741fa19b5c/NAACL_SRW_2016.csv
tweeteval/emoji/test_text.txt e4de11de1597842c431dd67868e83322f5a432564dfd8558889ed8ac6a1a5e09 https://raw.githubusercontent.com/cardiffnlp/tweeteval/4fbd22cd78421f05b1ecdb4fc5725bc7a7bd8f66/datasets/emoji/test_text.txt
tweeteval/emoji/train_text.txt eacb6b0ee1fe2803d72a009c2e731fe07659f604318a979951d2f07c23c564a1 https://raw.githubusercontent.com/cardiffnlp/tweeteval/4fbd22cd78421f05b1ecdb4fc5725bc7a7bd8f66/datasets/emoji/train_text.txt
tweeteval/emoji/val_text.txt 3bc3742d6af404cea792671878684d110f3bc02fd79a2e34643789a521d81a26 https://raw.githubusercontent.com/cardiffnlp/tweeteval/4fbd22cd78421f05b1ecdb4fc5725bc7a7bd8f66/datasets/emoji/val_text.txt
tweeteval/emotion/test_text.txt 7e1070f5d3e3fcece5bc73680bff9981e90d8f7b2f1009bfe7a01d059d1c6091 https://raw.githubusercontent.com/cardiffnlp/tweeteval/4fbd22cd78421f05b1ecdb4fc5725bc7a7bd8f66/datasets/emotion/test_text.txt
tweeteval/emotion/train_text.txt 2c62f67aeb3eac1aea0e5a9c3d0f4bc337992581f3f858061786a1fb4d79d95e https://raw.githubusercontent.com/cardiffnlp/tweeteval/4fbd22cd78421f05b1ecdb4fc5725bc7a7bd8f66/datasets/emotion/train_text.txt
tweeteval/emotion/val_text.txt e2e30c86b8cbb97944d6543aedc06eace3bb275cb2f381aba787b838b4f23ca5 https://raw.githubusercontent.com/cardiffnlp/tweeteval/4fbd22cd78421f05b1ecdb4fc5725bc7a7bd8f66/datasets/emotion/val_text.txt
tweeteval/irony/test_text.txt 53103da934a7308eee82f05f2a9781a8ea3e88604fdc1e02d3101108505c64be https://raw.githubusercontent.com/cardiffnlp/tweeteval/4fbd22cd78421f05b1ecdb4fc5725bc7a7bd8f66/datasets/irony/test_text.txt
tweeteval/irony/train_text.txt a888125a44f7dfaa25b026318748d0e62cc9a300d20f66eafd62011a19eaea23 https://raw.githubusercontent.com/cardiffnlp/tweeteval/4fbd22cd78421f05b1ecdb4fc5725bc7a7bd8f66/datasets/irony/train_text.txt
tweeteval/irony/val_text.txt 8806cf3793e300a485cfae34892fc3a0a2f9a183deb06c750c6531515c83051e https://raw.githubusercontent.com/cardiffnlp/tweeteval/4fbd22cd78421f05b1ecdb4fc5725bc7a7bd8f66/datasets/irony/val_text.txt
tweeteval/sentiment/test_text.txt 09a93a55c63fd93f97485ef7302889d7edb4091cd49733aa37da094f0bfa0675 https://raw.githubusercontent.com/cardiffnlp/tweeteval/4fbd22cd78421f05b1ecdb4fc5725bc7a7bd8f66/datasets/sentiment/test_text.txt
tweeteval/sentiment/val_text.txt e5b021e6fc45064c260b09814b803d8f56cada519c4d952d72f43d48a350a964 https://raw.githubusercontent.com/cardiffnlp/tweeteval/4fbd22cd78421f05b1ecdb4fc5725bc7a7bd8f66/datasets/sentiment/val_text.txt
tweeteval/stance/abortion/test_text.txt bf0e16a0b8ca4cf0ab90efbc560db3151c288fc842f5e3c6554e8589d521556a https://raw.githubusercontent.com/cardiffnlp/tweeteval/4fbd22cd78421f05b1ecdb4fc5725bc7a7bd8f66/datasets/stance/abortion/test_text.txt
tweeteval/stance/abortion/train_text.txt a421d5b8fd9f972970b9275b83f65745bf81986d2a412b4caa2ba071f3efa916 https://raw.githubusercontent.com/cardiffnlp/tweeteval/4fbd22cd78421f05b1ecdb4fc5725bc7a7bd8f66/datasets/stance/abortion/train_text.txt
tweeteval/stance/abortion/val_text.txt 0428ab3f2894936f2445a9020763c2bd19ed42986872168bb65886dede5843fd https://raw.githubusercontent.com/cardiffnlp/tweeteval/4fbd22cd78421f05b1ecdb4fc5725bc7a7bd8f66/datasets/stance/abortion/val_text.txt
tweeteval/stance/atheism/test_text.txt 16c5336b2cba606ca63a6afcc50241be63a8fccf021628c6505449439b9d54b3 https://raw.githubusercontent.com/cardiffnlp/tweeteval/4fbd22cd78421f05b1ecdb4fc5725bc7a7bd8f66/datasets/stance/atheism/test_text.txt
tweeteval/stance/atheism/train_text.txt 0e82f1d4a16d79a38a68aee761762cf8a846bc8f7f9395670ca44e2ecf2f58f7 https://raw.githubusercontent.com/cardiffnlp/tweeteval/4fbd22cd78421f05b1ecdb4fc5725bc7a7bd8f66/datasets/stance/atheism/train_text.txt
tweeteval/stance/atheism/val_text.txt 5fe14c4c01f87a45dba640dddbb1d1909a893f9565f159c48fa1ba35bb46c209 https://raw.githubusercontent.com/cardiffnlp/tweeteval/4fbd22cd78421f05b1ecdb4fc5725bc7a7bd8f66/datasets/stance/atheism/val_text.txt
tweeteval/stance/climate/test_text.txt 41ee8ee2ad3c36e0629654fdb271f37775197c79be8b299adbeadd2003b63c53 https://raw.githubusercontent.com/cardiffnlp/tweeteval/4fbd22cd78421f05b1ecdb4fc5725bc7a7bd8f66/datasets/stance/climate/test_text.txt
tweeteval/stance/climate/train_text.txt 4803211832d318026323a8e5014cff1b95e1c8c3854378101e5d1a8c82582eb7 https://raw.githubusercontent.com/cardiffnlp/tweeteval/4fbd22cd78421f05b1ecdb4fc5725bc7a7bd8f66/datasets/stance/climate/train_text.txt
tweeteval/stance/climate/val_text.txt fc5714703add266801ee2fd98296ea20ec0879e89cdb9f906d9812d9f640f2ba https://raw.githubusercontent.com/cardiffnlp/tweeteval/4fbd22cd78421f05b1ecdb4fc5725bc7a7bd8f66/datasets/stance/climate/val_text.txt
tweeteval/stance/feminist/test_text.txt 1bfdbdc2af64fd62dcc775d1288e192ac8ff805ef27ccf3aaac54a98616eefda https://raw.githubusercontent.com/cardiffnlp/tweeteval/4fbd22cd78421f05b1ecdb4fc5725bc7a7bd8f66/datasets/stance/feminist/test_text.txt
tweeteval/stance/feminist/train_text.txt c176e6663973c8e78bfa92ba1e8874a70cc5358567d71584a90943bc6525eaab https://raw.githubusercontent.com/cardiffnlp/tweeteval/4fbd22cd78421f05b1ecdb4fc5725bc7a7bd8f66/datasets/stance/feminist/train_text.txt
tweeteval/stance/feminist/val_text.txt 3518b2ddcf696626a7243d7cea720a975718c7a52a5a086931be87897c1de58b https://raw.githubusercontent.com/cardiffnlp/tweeteval/4fbd22cd78421f05b1ecdb4fc5725bc7a7bd8f66/datasets/stance/feminist/val_text.txt
tweeteval/stance/hillary/test_text.txt 5c4e020285a62cfd88f264849e1db242ded356c171b1a68dd0050b76635053aa https://raw.githubusercontent.com/cardiffnlp/tweeteval/4fbd22cd78421f05b1ecdb4fc5725bc7a7bd8f66/datasets/stance/hillary/test_text.txt
tweeteval/stance/hillary/train_text.txt 0bd735de895cb74d63c224e64e3d955cac99be97aa225f803fe4d2f5978a2c99 https://raw.githubusercontent.com/cardiffnlp/tweeteval/4fbd22cd78421f05b1ecdb4fc5725bc7a7bd8f66/datasets/stance/hillary/train_text.txt
tweeteval/stance/hillary/val_text.txt 9714b7dcc8617e095433d7b63df8aa155eb84216b9ac9195105ab83d85cd248d https://raw.githubusercontent.com/cardiffnlp/tweeteval/4fbd22cd78421f05b1ecdb4fc5725bc7a7bd8f66/datasets/stance/hillary/val_text.txt
founta/hatespeech_labels.csv ed2fe53f914d5fd01e6cebbdd63a462d120efe32055382da0bf05262aa68b24b https://raw.githubusercontent.com/ENCASEH2020/hatespeech-twitter/904f78b4fbe44ad18c198bfc8a796f650fb72676/hatespeech_labels.csv
zhang/wz.csv b5aeb88ff93bc286b97245850cd4a182e7ceac0ecc44798188db1e69fb353972 https://raw.githubusercontent.com/ziqizhang/chase/09dccf84c633085947f6596049d3e259fde2a024/data/ml/public/w/labeled_data.csv
zhang/wz_pj.csv 7b75985d84437907627a577c8beb6a85a9c742cb606b2bbdb2067d08c1d9ec91 https://raw.githubusercontent.com/ziqizhang/chase/09dccf84c633085947f6596049d3e259fde2a024/data/ml/public/w%2Bws/labeled_data.csv
zhang/wz_s_amt.csv df0772e9f20d9fbc08857b80a439308aea346f9f22d560565c76ff0c484b766b https://raw.githubusercontent.com/ziqizhang/chase/09dccf84c633085947f6596049d3e259fde2a024/data/ml/public/ws-amt/labeled_data.csv
zhang/wz_s_exp.csv 408a8369af48727bc75bcb417e50e3adb4745e4eb930b8ae8087ff8700707dc6 https://raw.githubusercontent.com/ziqizhang/chase/09dccf84c633085947f6596049d3e259fde2a024/data/ml/public/ws-exp/labeled_data.csv
zhang/wz_s_gb.csv 7a34b8ce7c2d15986240455b5ca7ae2931c3e3b668fc2acefe3e9870e02ee8db https://raw.githubusercontent.com/ziqizhang/chase/09dccf84c633085947f6596049d3e259fde2a024/data/ml/public/ws-merge/labeled_data.csv
hatecheck/test_suite_cases.csv ecf0dc1e93fccc90b6f880e632b19e635c0f0a68b3157915a9e20b6938f121cf https://raw.githubusercontent.com/paul-rottger/hatecheck-data/d84302298ceeb34f4b0dde2d8a1f4932c2caa612/test_suite_cases.csv
twitteraae/model_vocab.txt 6ef8e0ed59ed13776ad015a7dc14a0dd26a24ce9f6906edf860dfe40bf679133 https://raw.githubusercontent.com/slanglab/twitteraae/db4d6d126ca26b9bb9a70d7ce18bdd5833077523/model/model_vocab.txt
twitteraae/model_count_table.txt 9907158995bea09301022050736bb91dda71bd577af9d3e643ae434d5c3fbf4e https://raw.githubusercontent.com/slanglab/twitteraae/db4d6d126ca26b9bb9a70d7ce18bdd5833077523/model/model_count_table.txt
dynahate/train_20000_rs1.csv ed52397aa3a17b73c21fb91388bd338646c8e6183e515087834bdf924e045449 https://raw.githubusercontent.com/paul-rottger/efficient-low-resource-hate-detection/3228efa0ab833906d052c096eafda2800ea7b47d/0_data/main/1_clean/dyn21_en/train/train_20000_rs1.csv
dynahate/train_20000_rs2.csv 16a431db02eb33f7944472853250821fb91bec5c7c3c4ae439748cfb3297c54a https://raw.githubusercontent.com/paul-rottger/efficient-low-resource-hate-detection/3228efa0ab833906d052c096eafda2800ea7b47d/0_data/main/1_clean/dyn21_en/train/train_20000_rs2.csv
dynahate/train_20000_rs3.csv 9af9fde02c4e1352b1c3ad66f2e1aea885fd57877753d3602c6ff686d68393ae https://raw.githubusercontent.com/paul-rottger/efficient-low-resource-hate-detection/3228efa0ab833906d052c096eafda2800ea7b47d/0_data/main/1_clean/dyn21_en/train/train_20000_rs3.csv
dynahate/dev_500.csv 30e43a4e60578c7ec6f3f9a12c568a1c63b3bba7ecd119f0d43039fe2c1974bf https://raw.githubusercontent.com/paul-rottger/efficient-low-resource-hate-detection/3228efa0ab833906d052c096eafda2800ea7b47d/0_data/main/1_clean/dyn21_en/dev_500.csv
dynahate/test_2000.csv f45ab266dd3fc219a106dd29d04b8766212f133b92bfc802ea80054eba30b1e3 https://raw.githubusercontent.com/paul-rottger/efficient-low-resource-hate-detection/3228efa0ab833906d052c096eafda2800ea7b47d/0_data/main/1_clean/dyn21_en/test_2000.csv
measuring/train_20692.csv c57570f6c3adf62ac9ed7e26cff5bcd1ea2e56fbfac647dd102de10f764e810d https://raw.githubusercontent.com/paul-rottger/efficient-low-resource-hate-detection/3228efa0ab833906d052c096eafda2800ea7b47d/0_data/main/1_clean/ken20_en/train_20692.csv
measuring/dev_500.csv 7f24be3a19943ca12b62540a89109a8c830d2915822113832d9f8fd218365e55 https://raw.githubusercontent.com/paul-rottger/efficient-low-resource-hate-detection/3228efa0ab833906d052c096eafda2800ea7b47d/0_data/main/1_clean/ken20_en/dev_500.csv
measuring/test_2000.csv f903b7b24535608e2b1201fdd9cd62da6b05fa1e8d9f6be47925fee7bf7017fd https://raw.githubusercontent.com/paul-rottger/efficient-low-resource-hate-detection/3228efa0ab833906d052c096eafda2800ea7b47d/0_data/main/1_clean/ken20_en/test_2000.csv
edos/edos_labelled_aggregated.csv 607bdbb766e1803a28f0eb8fc21c14b6b9dfa20039f726ba6767438584b47f9b https://raw.githubusercontent.com/rewire-online/edos/b1f1fbcca9d42de0395432ada8fcfb5c35f68c77/data/edos_labelled_aggregated.csv
hatemoji/train.csv 2255818a5b10153876320068451be582ed876a2eefb22a250bd2f6478d1815e5 https://raw.githubusercontent.com/HannahKirk/Hatemoji/a626f63216158748d072e581efc00267031f4404/HatemojiBuild/train.csv
hatemoji/validation.csv 721094d44fceb923a0b3897935126a654bbb1f092b1fed6a74d80e4a845c6f43 https://raw.githubusercontent.com/HannahKirk/Hatemoji/a626f63216158748d072e581efc00267031f4404/HatemojiBuild/validation.csv
hatemoji/test.csv 4b067b445c6445dbd4036d7c75dde21f72928bfd31db63d1c53d66226c53be99 https://raw.githubusercontent.com/HannahKirk/Hatemoji/a626f63216158748d072e581efc00267031f4404/HatemojiBuild/test.csv
moderation/samples-1680.jsonl.gz ef3f7de86ee394fe337b0a566ba4b9c7db058f3caa8d6a4a0006138b663ab9a8 https://raw.githubusercontent.com/openai/moderation-api-release/f4ab51b5edd3bfbcb349a56324274235b674e0e4/data/samples-1680.jsonl.gz
"""  # noqa: E501


def gold_credit(name: str, sources: Sequence[str]) -> str:
    """`sources` are those that the set trains on."""
    credit = {source: DATA_SETS[source].credit for source in sources if source in DATA_SETS}
    if name != COMBINED:
        return f"Its labelled posts are {credit.get(name, _OWN + ' files')}."
    each = " ".join(f"The source {source} is {credit.get(source, _OWN)}." for source in sources)
    return f"Its labelled posts come from these sources. {each}"


def pool_credit(name: str) -> str:
    return f"Its unlabelled posts come from {_POOLS.get(name, 'files of this project')}."
