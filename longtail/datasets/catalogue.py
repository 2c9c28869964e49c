"""The public data sets: their files, labels and credit.

To add one, give it an entry in DATA_SETS, and each of its files a line in PINS below that.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from longtail.core.labels import COMBINED, COMBINED_LABELS
from longtail.datasets import public_readers
from longtail.datasets.public_readers import NULL, DataSet, OfficialTest

_SAMPLE_TWEETS = "sample/tweets.csv"
DAVIDSON_TWEETS = "davidson/labeled_data.csv"
BOTH = "both"  # Waseem's label for a tweet that is racist and sexist: a few dozen rows at most

_OLID = "OLID, the work of Zampieri et al. (2019) and their annotators"
_DAVIDSON = "the work of Davidson et al. (2017) and their annotators"
_ZHANG = "the work of Waseem and Hovy (2016) and Waseem (2016), as Zhang and Luo (2019) compiled it"
_COPY = ", as Röttger et al. (2022) prepared it"
_HATE = {"1": "hate", "0": "not_hate"}
_HARMLESS = dict.fromkeys(COMBINED_LABELS, 0)
OFFENCE = ("hate", "offensive")  # either flag finds a post that is offensive in any way
_GROUP_HATE = ("hate", "sexism")
_SAMPLE = "longtail's sample, which is model-written and model-labelled: it is only a demonstration"
_OWN = "this project's own"
_POOLS = {
    "public": "TweetEval (Barbieri et al. 2020) and Davidson et al. (2017)",
    "tweeteval": "TweetEval (Barbieri et al. 2020)",
    "solid": "SOLID (Rosenthal et al. 2021)",
    "sample": "longtail's model-written sample",
}


def _same(*classes: str) -> dict[str, str]:
    return {name: name for name in classes}


def _asking(label: str, yes: str, *no: str, harmless: bool = False) -> dict[str, Any]:
    """The `answers` and `flagged_by` of a set whose classes answer one question.

    If the classes that say no are `harmless`, they also say no to every other label.
    """
    answers = {yes: {label: 1}} | dict.fromkeys(no, _HARMLESS if harmless else {label: 0})
    return {"answers": answers, "flagged_by": {yes: OFFENCE if label == "offensive" else (label,)}}


# Its raters judged racism and sexism alone, and neither rules out other hate.
_OF_WASEEM: dict[str, Any] = {
    "answers": {
        "racism": {"hate": 1},
        "sexism": {"sexism": 1},
        BOTH: dict.fromkeys(_GROUP_HATE, 1),
        "neither": dict.fromkeys(_GROUP_HATE, 0),
    },
    "flagged_by": dict.fromkeys(("racism", "sexism", BOTH), _GROUP_HATE),
}


def _posts(
    files: Sequence[str],
    classes: Mapping[str, str],
    authors: str,
    label: str,
    *,
    label_column: str = "label",
    copy: str = "",
    harmless: bool | None = None,
    **others: Any,
) -> DataSet:
    """A set that asks about one `label`, and whose first class is the one that says yes."""
    yes, *no = classes.values()
    harmless = label == "offensive" if harmless is None else harmless
    keys = _asking(label, yes, *no, harmless=harmless)
    keys |= {"more_files": tuple(files[1:]), "merges_repeats": True, "of_tweets": False} | others
    credit = f"{authors} and their annotators{copy}"
    return DataSet(files[0], label_column, classes, (yes,), credit, **keys)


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
    file, hateful = f"zhang/{name}.csv", ("racism", "sexism", BOTH)
    return DataSet(file, "class", labels, hateful, _ZHANG, has_text=False, **_OF_WASEEM)


DATA_SETS = {
    "olid": replace(
        _olid("a", ("NOT", "OFF"), "OFF"),
        subclass_column="subtask_c",
        subclasses=("OFF/IND", "OFF/GRP", "OFF/OTH"),
        answers={
            "NOT": _HARMLESS,
            "OFF": {"offensive": 1},
            "OFF/IND": {"hate": 0},
            "OFF/OTH": {"hate": 0},
            f"OFF/{NULL}": _HARMLESS | {"profanity": 1, "offensive": 1},  # it has no target
        },
        flagged_by={"OFF": OFFENCE},
    ),
    "olid_b": _olid("b", ("TIN", "UNT"), "TIN"),
    "olid_c": _olid("c", ("IND", "GRP", "OTH"), "GRP"),
    "dt": DataSet(
        DAVIDSON_TWEETS,
        "class",
        {"0": "hate", "1": "not_hate", "2": "not_hate"},
        ("hate",),
        _DAVIDSON,
        levelled=False,  # as for davidson
        **_asking("hate", "hate", "not_hate"),
    ),
    "davidson": DataSet(
        DAVIDSON_TWEETS,
        "class",
        {"0": "hate", "1": "offensive", "2": "neither"},
        ("hate",),
        _DAVIDSON,
        answers={
            "hate": {"hate": 1, "offensive": 1},
            "offensive": {"hate": 0, "offensive": 1},
            "neither": _HARMLESS,
        },
        flagged_by={"hate": ("hate",), "offensive": ("offensive",)},
        # Its many noes are nearly all that says that coarse African-American English is not hate.
        levelled=False,
    ),
    **{name: _zhang(name) for name in ("wz", "wz_pj", "wz_s_amt", "wz_s_exp", "wz_s_gb")},
    "waseem": DataSet(
        "waseem/NAACL_SRW_2016.csv",
        None,
        {"racism": "racism", "sexism": "sexism", "none": "neither"},
        ("racism", "sexism"),
        "the work of Waseem and Hovy (2016)",
        has_text=False,
        halved=True,
        **_OF_WASEEM,
    ),
    "founta": DataSet(
        "founta/hatespeech_labels.csv",
        "label",
        _same("hateful", "abusive", "spam", "normal"),
        ("hateful",),
        "the work of Founta et al. (2018) and their annotators",
        has_text=False,
        answers={
            "hateful": {"hate": 1, "offensive": 1},
            "abusive": {"hate": 0, "offensive": 1},
            **dict.fromkeys(("spam", "normal"), _HARMLESS),
        },
        flagged_by={"hateful": ("hate",), "abusive": ("offensive",)},
    ),
    "dynahate": _posts(
        # The files are overlapping samples, and their names say nothing of a row's official split.
        [
            *(f"dynahate/train_20000_rs{sample}.csv" for sample in (1, 2, 3)),
            *("dynahate/dev_500.csv", "dynahate/test_2000.csv"),
        ],
        _HATE,
        "DynaHate, the work of Vidgen et al. (2021)",
        "hate",
        copy=_COPY,
        split_column="split",
        mostly_harmless=True,
    ),
    "measuring": _posts(
        ["measuring/train_20692.csv"],
        _HATE,
        "Measuring Hate Speech, the work of Kennedy et al. (2020), Sachdeva et al. (2022)",
        "hate",
        copy=_COPY,
        validation=OfficialTest("measuring/dev_500.csv"),
        tests={"measuring": OfficialTest("measuring/test_2000.csv")},
    ),
    "edos": _posts(
        ["edos/edos_labelled_aggregated.csv"],
        {"sexist": "sexist", "not sexist": "not_sexist"},
        "EDOS, the work of Kirk et al. (2023)",
        "sexism",
        label_column="label_sexist",
        split_column="split",
        subclass_column="label_category",
        answers={
            "sexist": {"sexism": 1, "threat": 0},
            "sexist/1. threats, plans to harm and incitement": {"threat": 1},
            "not_sexist": {"sexism": 0},
        },
    ),
    "hatemoji": _posts(
        ["hatemoji/train.csv"],
        _HATE,
        "HatemojiBuild, the work of Kirk et al. (2022)",
        "hate",
        label_column="label_gold",
        validation=OfficialTest("hatemoji/validation.csv"),
        tests={"hatemoji": OfficialTest("hatemoji/test.csv")},
        mostly_harmless=True,
    ),
    "moderation": _posts(
        ["moderation/samples-1680.jsonl.gz"],
        _HATE,
        "OpenAI's moderation test set, the work of Markov et al. (2023)",
        "hate",
        label_column="H",
        text_column="prompt",
        test_only=True,
    ),
    "jigsaw": _posts(
        [
            "jigsaw/train.5k.csv",
            *(f"jigsaw/train.{cut}.1k.csv" for cut in ("a.bad", "a.ok", "b.bad", "b.ok", "c.bad")),
            *(f"jigsaw/test.{cut}.{kind}.200.csv" for cut in "abc" for kind in ("bad", "ok")),
            *(
                f"jigsaw/by_label/{label}_comments.csv"
                for label in ("identity_hate", "insult", "obscene", "threat")
            ),
        ],
        _same("toxic", "clean"),
        "a part of Jigsaw's Toxic Comment set, the work of Wulczyn et al. (2017), Jigsaw",
        "offensive",
        reader=public_readers.jigsaw,
        states_split=True,
    ),
    "toxic_spans": _posts(
        [f"toxic_spans/{name}.csv" for name in ("comments", "annotations", "spans")],
        _same("identity_attack", "other"),
        "Toxic Spans, the work of Pavlopoulos et al. (2021)",
        "hate",  # so a minority's yes is a no for hate, and a gap only for the other labels
        reader=public_readers.toxic_spans,
    ),
    "ghc": _posts(
        ["ghc/ghc_train.tsv", "ghc/ghc_test.tsv"],
        _HATE,
        "the Gab Hate Corpus, the work of Kennedy et al. (2022)",
        "hate",
        reader=public_readers.ghc,
        mostly_harmless=True,
        states_split=True,
    ),
    "cad": _posts(
        [f"cad/cad_v1_1_{part}.tsv" for part in ("train", "dev", "test")],
        _HATE,
        "the Contextual Abuse Dataset, the work of Vidgen et al. (2021)",
        "hate",
        reader=public_readers.cad,
        mostly_harmless=True,
        states_split=True,
    ),
    "hatexplain": _posts(
        ["hatexplain/final_hateXplain.csv"],
        {"hatespeech": "hate", "offensive": "offensive", "normal": "normal"},
        "HateXplain, the work of Mathew et al. (2021)",
        "hate",
        text_column="comment",
    ),
    **{
        name: _posts(
            [f"identity_remarks/sentences.{file}.csv"],
            _same("abuse", "other"),
            "remarks about identity groups, the work of Wiegand et al. (2022)",
            "hate",
            harmless=True,
            reader=public_readers.identity_remarks,
            language=language,
        )
        for name, file, language in (
            ("identity_remarks", "english", "en"),
            ("identity_remarks_de", "german", "de"),
        )
    },
    "fox_news": _posts(
        ["fox_news/fox-news-comments.json"],
        _HATE,
        "comments on Fox News, the work of Gao and Huang (2017)",
        "hate",
        text_column="text",
        test_only=True,
        halved=True,
    ),
    "surge": _posts(
        ["surge/toxicity_en.csv"],
        {"Toxic": "toxic", "Not Toxic": "not_toxic"},
        "a toxicity set, the work of Surge AI",
        "offensive",
        label_column="is_toxic",
        test_only=True,
        halved=True,
    ),
    "gahd": _posts(
        ["gahd/gahd.csv"],
        _HATE,
        "GAHD, the work of Goldzycher et al. (2024)",
        "hate",
        split_column="split",
        mostly_harmless=True,
        language="de",
    ),
    "germeval2018": _posts(
        ["germeval2018/germeval2018.training.txt", "germeval2018/germeval2018.test.txt"],
        _same("OFFENSE", "OTHER"),
        "GermEval 2018, the work of Wiegand et al. (2018)",
        "offensive",
        reader=public_readers.germeval,
        states_split=True,
        language="de",
    ),
    "toldbr": _posts(
        ["toldbr/ToLD-BR.csv"],
        _same("toxic", "clean"),
        "ToLD-Br, the work of Leite et al. (2020)",
        "offensive",
        reader=public_readers.toldbr,
        language="pt",
    ),
    **{
        f"mlma_{language}": _posts(
            ["mlma/hate_speech_mlma.zip"],
            _same("hostile", "normal"),
            "MLMA, the work of Ousidhoum et al. (2019)",
            "offensive",
            harmless=False,  # it was gathered by slurs, and many of its normal tweets have one
            reader=partial(public_readers.mlma, language),
            language=language,
        )
        for language in ("fr", "ar")
    },
    "cold": _posts(
        [f"cold/{part}.csv" for part in ("train", "dev", "test")],
        {"1": "offensive", "0": "not_offensive"},
        "COLD, the work of Deng et al. (2022)",
        "offensive",
        split_column="split",
        # Most of its offensive posts attack a group, but only its test set says which.
        answers={"offensive": {"offensive": 1, "hate": 0.7}, "not_offensive": _HARMLESS},
        language="zh",
    ),
    **{
        f"hatecheck_{language}": _posts(
            [f"multilingual_hatecheck/hatecheck_cases_final_{file}.csv"],
            {"hateful": "hate", "non-hateful": "not_hate"},
            "Multilingual HateCheck, the work of Röttger et al. (2022)",
            "hate",
            label_column="label_gold",
            text_column="test_case",
            merges_repeats=False,
            test_only=True,
            language=language,
        )
        for language, file in {
            **{"ar": "arabic", "de": "german", "es": "spanish"},
            **{"fr": "french", "pt": "portuguese", "zh": "mandarin"},
        }.items()
    },
    "sample": DataSet(
        _SAMPLE_TWEETS,
        "label",
        _same("NOT", "OFF"),
        ("OFF",),
        _SAMPLE,
        **_asking("offensive", "OFF", "NOT", harmless=True),
    ),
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
cad/cad_v1_1_dev.tsv 71f84da6ed1d52ec0e8e478e5428167c86bbb3686c34a54b81c222185ff7ec59 https://raw.githubusercontent.com/NoamElul/cis-5300-final/3c569a14950d76b911d6444953a3d617d99f60cd/data/reddit-abusive-comments/cad_v1_1_dev.tsv
cad/cad_v1_1_test.tsv 191113e50174b21fe30497e42028f3539e7efb1825b05df0f2ca3854985250e4 https://raw.githubusercontent.com/NoamElul/cis-5300-final/3c569a14950d76b911d6444953a3d617d99f60cd/data/reddit-abusive-comments/cad_v1_1_test.tsv
cad/cad_v1_1_train.tsv 139b4d21be0f6b6c372dbfc8015eb18753e11025e3251f92eebd2ffb9d27fe17 https://raw.githubusercontent.com/NoamElul/cis-5300-final/3c569a14950d76b911d6444953a3d617d99f60cd/data/reddit-abusive-comments/cad_v1_1_train.tsv
cold/dev.csv 28e67a26815aa1852449ba06919e51c07060d146e2bd23101cc0137a0ff94b7c https://raw.githubusercontent.com/thu-coai/COLDataset/a0c55a945497ab58e94aef491180e1cf88ffb864/COLDataset/dev.csv
cold/test.csv b06d31481f0d558b6dc8140408938abe8dba8083cd9976b4ba8f5c837fbe78ed https://raw.githubusercontent.com/thu-coai/COLDataset/a0c55a945497ab58e94aef491180e1cf88ffb864/COLDataset/test.csv
cold/train.csv 16ca7955bdcaf90f5d8ac39e51eb3eda15320caa1e730ed45cb5e8ca8cd0d5e8 https://raw.githubusercontent.com/thu-coai/COLDataset/a0c55a945497ab58e94aef491180e1cf88ffb864/COLDataset/train.csv
fox_news/fox-news-comments.json 059152e61f632f1e6671a68214d5618a21e6cf78f2512773e0421b9568aab8cf https://raw.githubusercontent.com/sjtuprog/fox-news-comments/914b6bcdff380b16b6a11818e4760529fe23f2f3/fox-news-comments.json
gahd/gahd.csv a1ba022786b198f0d2145c0ee8cbe4d65a1d3aadb81105ac55684b79d3ed650b https://raw.githubusercontent.com/jagol/gahd/2a4e919d5208d99a885824c63583d898d02ca1a1/gahd.csv
germeval2018/germeval2018.test.txt 45f31510b305d080a933d4087b8d34f7a5e4087141718955b90357ca730074f2 https://raw.githubusercontent.com/uds-lsv/GermEval-2018-Data/9877472d39523effd54cd079b4c61157ed141508/germeval2018.test.txt
germeval2018/germeval2018.training.txt 0f88c63a344e1ab69c5407aa539d1612cd82a96b51ebd6bd613dc70ff9fef03e https://raw.githubusercontent.com/uds-lsv/GermEval-2018-Data/9877472d39523effd54cd079b4c61157ed141508/germeval2018.training.txt
ghc/ghc_test.tsv 0c64ffe8d7e4e72303f9d33723f5750aa852223bc32554b529afba3a6efb1ddc https://raw.githubusercontent.com/liuchaoqun/hate-speech-datasets/98f3ee8104cf87bb91ed3e64c31a3097b9f8de84/GabHateCorpus/Data/ghc_test.tsv
ghc/ghc_train.tsv c82a27336560d3a6822a4cc3f92856481af5fd63aa2ce8d0ca644d440d351d43 https://raw.githubusercontent.com/liuchaoqun/hate-speech-datasets/98f3ee8104cf87bb91ed3e64c31a3097b9f8de84/GabHateCorpus/Data/ghc_train.tsv
hatexplain/final_hateXplain.csv 55e8d0a9b6c2f7eccd731dbe442f27758d5b9d1ef2984feb124399fb2c37d3f1 https://raw.githubusercontent.com/abdur-rehman7391/Data-Analyst/302143783de434d6809003f8dab992471de455c1/final_hateXplain.csv
identity_remarks/sentences.english.csv fc3a0adadbaa7f152f5e1162772e0fbb613c00193c6c334dd68a1497ceee2126 https://raw.githubusercontent.com/miwieg/naacl2022_identity_groups/d0e7ee015343f84b6c8390b659b976dcbe4bc68e/LabelledSentences/sentences.english.csv
identity_remarks/sentences.german.csv fdcee2d580f38c758ad5d5baadbd0718a8d67815ea77002e7d2660b0671a471e https://raw.githubusercontent.com/miwieg/naacl2022_identity_groups/d0e7ee015343f84b6c8390b659b976dcbe4bc68e/LabelledSentences/sentences.german.csv
jigsaw/by_label/identity_hate_comments.csv ecf4e908e1d161e1d769eb8ac585642ae81fa79bdcb0a62565545cf514f36dfd https://raw.githubusercontent.com/morteza-shahrabi-farahani/NLP-project/64cd3e015794c2ccb1daf1ad30e5e3095dbe65b4/data/raw/classified/identity_hate_comments.csv
jigsaw/by_label/insult_comments.csv 6d7ed36baa65124a8c7eccc5ddb3496db560b1b4dce61e9ed782fc42c8dba1d0 https://raw.githubusercontent.com/morteza-shahrabi-farahani/NLP-project/64cd3e015794c2ccb1daf1ad30e5e3095dbe65b4/data/raw/classified/insult_comments.csv
jigsaw/by_label/obscene_comments.csv af50f92c446fa779d5d81b2741b6ee6baf799017babd30025c41c4756a024cd4 https://raw.githubusercontent.com/morteza-shahrabi-farahani/NLP-project/64cd3e015794c2ccb1daf1ad30e5e3095dbe65b4/data/raw/classified/obscene_comments.csv
jigsaw/by_label/threat_comments.csv f8521f6cbaa1413ac38bd2e07e65193db314e4c5b55762679c1bfba6c7f69308 https://raw.githubusercontent.com/morteza-shahrabi-farahani/NLP-project/64cd3e015794c2ccb1daf1ad30e5e3095dbe65b4/data/raw/classified/threat_comments.csv
jigsaw/test.a.bad.200.csv e5eaab2c5679d25c506db6fea2c84a9aa08d34e2bd9f0093cc941881a940e9fa https://raw.githubusercontent.com/predibase/llm_distillation_playbook/6ccc4707eebbb60bce336e4711b742f9f9342fc8/data/data_pools/test.a.bad.200.csv
jigsaw/test.a.ok.200.csv 6a5e1ff3c73c7576edabbeadcef5403986c71cf90f74c4bc33509da72f0aeae2 https://raw.githubusercontent.com/predibase/llm_distillation_playbook/6ccc4707eebbb60bce336e4711b742f9f9342fc8/data/data_pools/test.a.ok.200.csv
jigsaw/test.b.bad.200.csv c3f8b905111eef5c1bc6257cc3ac1c0156e4906d154c2419cc1b8d62246a81ae https://raw.githubusercontent.com/predibase/llm_distillation_playbook/6ccc4707eebbb60bce336e4711b742f9f9342fc8/data/data_pools/test.b.bad.200.csv
jigsaw/test.b.ok.200.csv 458c7dff082600e28cbc326b18774b476169aa78f4071c4eedd15e848324d65f https://raw.githubusercontent.com/predibase/llm_distillation_playbook/6ccc4707eebbb60bce336e4711b742f9f9342fc8/data/data_pools/test.b.ok.200.csv
jigsaw/test.c.bad.200.csv 6c381a0334b5fdcf7b1d90c8dc605d4f57180dd040a2034d6557f85766fd7be2 https://raw.githubusercontent.com/predibase/llm_distillation_playbook/6ccc4707eebbb60bce336e4711b742f9f9342fc8/data/data_pools/test.c.bad.200.csv
jigsaw/test.c.ok.200.csv 80a2a86f6d3d4e50dc85e577b387e60945f4e2d6e36e6cd9d5d99cb7f30bda69 https://raw.githubusercontent.com/predibase/llm_distillation_playbook/6ccc4707eebbb60bce336e4711b742f9f9342fc8/data/data_pools/test.c.ok.200.csv
jigsaw/train.5k.csv 4b1ed4c1e4f647b800fb5ab57835ced2d932cf64ec831aef1c991cffeefa2e50 https://raw.githubusercontent.com/predibase/llm_distillation_playbook/6ccc4707eebbb60bce336e4711b742f9f9342fc8/data/dataset_subsets/train.5k.csv
jigsaw/train.a.bad.1k.csv c59d2e8cb1b854440839f1f04c92c384fcc7813e46b314df05f1e43151f3dcfc https://raw.githubusercontent.com/predibase/llm_distillation_playbook/6ccc4707eebbb60bce336e4711b742f9f9342fc8/data/data_pools/train.a.bad.1k.csv
jigsaw/train.a.ok.1k.csv a33899b046738486d4768303e30f023b5c8fe5851a39706e3b3ec3ededb125ff https://raw.githubusercontent.com/predibase/llm_distillation_playbook/6ccc4707eebbb60bce336e4711b742f9f9342fc8/data/data_pools/train.a.ok.1k.csv
jigsaw/train.b.bad.1k.csv 47e9ba736edb7ab8aa48b75b9b6c8fb090aeb56805ec5535684d5ad52ef4ae34 https://raw.githubusercontent.com/predibase/llm_distillation_playbook/6ccc4707eebbb60bce336e4711b742f9f9342fc8/data/data_pools/train.b.bad.1k.csv
jigsaw/train.b.ok.1k.csv 3f2638e4275356430c6c6efaaafe7385ce7fe286ac6bff01f92b96e8eda98e3b https://raw.githubusercontent.com/predibase/llm_distillation_playbook/6ccc4707eebbb60bce336e4711b742f9f9342fc8/data/data_pools/train.b.ok.1k.csv
jigsaw/train.c.bad.1k.csv a837182059ae3c49c5322f64abed19b9f23623eccc3316b4866c9033f643e240 https://raw.githubusercontent.com/predibase/llm_distillation_playbook/6ccc4707eebbb60bce336e4711b742f9f9342fc8/data/data_pools/train.c.bad.1k.csv
mlma/hate_speech_mlma.zip 56db7efb1b64a2570f63d0cdb48d119c5e32eccff13f3c22bf17a4331956dc43 https://raw.githubusercontent.com/HKUST-KnowComp/MLMA_hate_speech/479836984aebfbd8a0270ca92018980f745e4c44/hate_speech_mlma.zip
multilingual_hatecheck/hatecheck_cases_final_arabic.csv 134d39c3b691801e24ab53fb14d3214fea69eb2b3c5288b3f00e31ca0ece1bee https://raw.githubusercontent.com/rewire-online/multilingual-hatecheck/a03f2caf2023a402d85064bda243e46d280408f0/MHC%20Final%20Cases/hatecheck_cases_final_arabic.csv
multilingual_hatecheck/hatecheck_cases_final_french.csv 17cc2c7ec01ad28c31c1c53bbda8c7245b83e86d34017327964956ace1446586 https://raw.githubusercontent.com/rewire-online/multilingual-hatecheck/a03f2caf2023a402d85064bda243e46d280408f0/MHC%20Final%20Cases/hatecheck_cases_final_french.csv
multilingual_hatecheck/hatecheck_cases_final_german.csv ecdef4611b877120d0a8feec9c0cd0dfc1efec7ead4bbd62eaf32f6cc80d2ee0 https://raw.githubusercontent.com/rewire-online/multilingual-hatecheck/a03f2caf2023a402d85064bda243e46d280408f0/MHC%20Final%20Cases/hatecheck_cases_final_german.csv
multilingual_hatecheck/hatecheck_cases_final_mandarin.csv d094336d73fb3b2817a04cac226687fcf91cb914deccd4d4096a85cf4a147414 https://raw.githubusercontent.com/rewire-online/multilingual-hatecheck/a03f2caf2023a402d85064bda243e46d280408f0/MHC%20Final%20Cases/hatecheck_cases_final_mandarin.csv
multilingual_hatecheck/hatecheck_cases_final_portuguese.csv 839bcd08e59efb9a659ab3c7e82022844a57ae5babe705323a7956d2d9461ea8 https://raw.githubusercontent.com/rewire-online/multilingual-hatecheck/a03f2caf2023a402d85064bda243e46d280408f0/MHC%20Final%20Cases/hatecheck_cases_final_portuguese.csv
multilingual_hatecheck/hatecheck_cases_final_spanish.csv 20d2388f4f3bafe744010a42f1ce7ddd5b2b09efa978fb0d8a0fc810487948aa https://raw.githubusercontent.com/rewire-online/multilingual-hatecheck/a03f2caf2023a402d85064bda243e46d280408f0/MHC%20Final%20Cases/hatecheck_cases_final_spanish.csv
surge/toxicity_en.csv 3bfcdd54ab90c8bab232235226a00e28b0d457c3c19e87230f73dde1880e6c44 https://raw.githubusercontent.com/surge-ai/toxicity/ea80324b95ed7e3cc787bdb6faeb763fcc0ae258/toxicity_en.csv
toldbr/ToLD-BR.csv a905b90d5886b9c80d737aa26c41dd29077155f23b9b857080634a78f8203c90 https://raw.githubusercontent.com/JAugusto97/ToLD-Br/7804082d06a42b791c456b37a8a80ed9b731198c/ToLD-BR.csv
toxic_spans/annotations.csv f67725aa9de73cd4ef9050222f6ae985ef0e33e8da89cb8137ffeb9a1d0fc32b https://raw.githubusercontent.com/ipavlopoulos/toxic_spans/beaf170538df8275c3447b2e26070f2f82e55272/data/annotations.csv
toxic_spans/comments.csv 76cd6ebd10a890d269c0a7e5e451f3da12375219906f314fd9cfb1e18b1a905f https://raw.githubusercontent.com/ipavlopoulos/toxic_spans/beaf170538df8275c3447b2e26070f2f82e55272/data/comments.csv
toxic_spans/spans.csv 389c6964db5d96d79ecfe038aa4ffe04abafd64b6d6427fbad4ec7fb2c7672aa https://raw.githubusercontent.com/ipavlopoulos/toxic_spans/beaf170538df8275c3447b2e26070f2f82e55272/data/spans.csv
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
