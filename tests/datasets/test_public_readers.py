"""The readers of the public sets, on invented files and against the real ones' counts."""

import zipfile
from collections import Counter

import pytest

from longtail.core.files import write_text
from longtail.core.labels import COMBINED_LABELS
from longtail.datasets.annotations import Tweet
from longtail.datasets.catalogue import DATA_SETS
from longtail.datasets.gold import load_gold
from longtail.datasets.hydration.settings import Sources
from longtail.datasets.settings import data_settings
from longtail.datasets.sources import SourceSettings, answers_of, with_guesses


@pytest.fixture
def read(tmp_path):
    """A function that writes a set's files in the catalogue's order, and gives each text's row.

    A row is its split, its class, and 1, 0 or ? for each of the six labels in order.
    """

    def read(name, *contents):
        for file, content in zip(DATA_SETS[name].files, contents, strict=False):
            write_text(tmp_path / file, content)
        rows = {}
        for row in DATA_SETS[name].read_main(tmp_path):
            answers = answers_of(name, SourceSettings(), row)
            cells = (str(int(answers[n])) if n in answers else "?" for n in COMBINED_LABELS)
            rows[row.text] = row.label and f"{row.split} {row.label} {''.join(cells)}"
        return rows

    return read


def test_jigsaws_cuts_are_joined_to_the_lists_of_its_rare_labels(read):
    header, listed = (
        "id,comment_text,toxic,obscene,threat,insult,identity_hate\n",
        "id,comment_text\n",
    )
    files = dict.fromkeys(DATA_SETS["jigsaw"].files, header) | {
        "jigsaw/train.5k.csv": header + "1,calm,0,0,0,0,0\n2,crude,0,1,0,0,0\n3,held,1,0,0,1,0\n",
        "jigsaw/test.a.bad.200.csv": header + "3,held,1,0,0,1,0\n",
        "jigsaw/by_label/identity_hate_comments.csv": listed + "4,bigoted\n",
        "jigsaw/by_label/threat_comments.csv": listed + "5,menacing\n",
        "jigsaw/by_label/insult_comments.csv": listed + "4,bigoted\n6,only rude\n",
        "jigsaw/by_label/obscene_comments.csv": listed + "2,crude\n",
    }
    assert read("jigsaw", *files.values()) == {
        "calm": "training clean 000000",
        "crude": "training toxic 00?011",
        "held": "test toxic 00?101",
        "bigoted": "training toxic 10?101",
        "menacing": "training toxic 01?001",
    }


def test_toxic_spans_go_by_the_raters_who_marked_a_span(read):
    comments = "comment_id,comment_text\n1,tied\n2,outvoted\n3,one rater\n"
    raters = "annotation,comment_id\na,1\nb,1\nunmarked,1\nc,2\nd,2\ne,2\nf,3\nidle,3\n"
    spans = "annotation,type\na,Identity based Attack\nb,Other Toxicity\nf,Insult\n"
    spans += "c,Threat\nc,Threat\nc,Identity based Attack\nd,Insult\ne,Insu\n"
    assert read("toxic_spans", comments, raters, spans) == {
        "tied": "training identity_attack 10?00?",
        "outvoted": "training other 0??10?",
        "one rater": "",
    }


def test_a_call_to_violence_on_gab_is_hate_and_a_threat(read):
    header = "text\thd\tcv\tvo\n"
    training = header + '"a ""b""\tc"\t1\t0\t0\nviolent\t0\t1\t0\n'
    assert read("ghc", training, header + "vulgar\t0\t0\t1\n") == {
        'a "b"\tc': "training hate 10????",
        "violent": "training hate 11????",
        "vulgar": "test not_hate 00????",
    }


def test_cad_has_an_insult_only_where_a_person_is_abused(read):
    parts = (
        "1\ta[linebreak]b\tNeutral\n2\tparty\tAffiliationDirectedAbuse\n",
        "3\tboth\tIdentityDirectedAbuse,PersonDirectedAbuse\n",
        "4\tretort\tCounterSpeech\n",
    )
    assert read("cad", *(f"id\ttext\tlabels\n{rows}" for rows in parts)) == {
        "a\nb": "training not_hate 0000??",
        "party": "training not_hate 0?????",
        "both": "validation hate 1??1??",
        "retort": "test not_hate 0000??",
    }


@pytest.mark.parametrize(
    ("name", "women"), [("identity_remarks", "Women"), ("identity_remarks_de", "Frauen")]
)
def test_a_remark_that_abuses_women_is_sexist(name, women, read):
    rows = f'"open\tABUSE\t{women}\nanother\tABUSE\tElves\nkind\tOTHER\t{women}\n'
    assert read(name, f"#SENTENCE_FROM_TWEET\tLABEL\tTARGET\n{rows}") == {
        "open": "training abuse 1?1???",
        "another": "training abuse 1?0???",
        "kind": "training other 000000",
    }


def test_germeval_leaves_the_milder_kinds_open(read):
    training = '"eins|LBR|zwei\tOFFENSE\tINSULT\ndrei\tOFFENSE\tABUSE\nvier\tOFFENSE\tPROFANITY\n'
    assert read("germeval2018", training, "fünf\tOTHER\tOTHER\n") == {
        '"eins\nzwei': "training OFFENSE 0??1?1",
        "drei": "training OFFENSE 1????1",
        "vier": "training OFFENSE 0???11",
        "fünf": "test OTHER 000000",
    }


def test_one_vote_makes_a_tweet_of_toldbr_toxic_but_settles_no_label(read):
    header = "text,homophobia,obscene,insult,racism,misogyny,xenophobia\n"
    rows = "um,0.0,0.0,1.0,0,0.0,0.0\ndois,0,3,0,0,2,0\nzero,0,0,0,0,0,0\n"
    assert read("toldbr", header + rows) == {
        "um": "training toxic 0?0?01",
        "dois": "training toxic 1?1011",
        "zero": "training clean 000000",
    }


def test_a_tweet_of_mlma_that_is_both_normal_and_hostile_has_no_class(read, tmp_path):
    (tmp_path / "mlma").mkdir()
    with zipfile.ZipFile(tmp_path / DATA_SETS["mlma_fr"].file, "w") as archive:
        rows = "tweet,sentiment\nété,normal\ndeux,offensive_normal\ntrois,abusive_hateful\n"
        archive.writestr("hate_speech_mlma/fr_dataset.csv", rows + "quatre,offensive\n")
    assert read("mlma_fr") == {
        "été": "training normal 0????0",
        "deux": "",
        "trois": "training hostile 1????1",
        "quatre": "training hostile ?????1",
    }


@pytest.mark.parametrize(
    ("name", "label", "text", "profanity", "offensive"),
    [
        ("measuring", "not_hate", "Well, SHIT.", 0.95, 0.7),
        ("measuring", "not_hate", "Scunthorpe's class assessed Dickens's shoes", 0.05, None),
        ("ghc", "not_hate", "f*ck this", 0.95, 0.7),
        ("olid", "NOT", "kick ass", 0, 0),  # a guess never replaces an answer
        ("mlma_fr", "hostile", "du shit", None, 1),
    ],
)
def test_an_english_posts_swearing_is_guessed_from_its_words(
    name, label, text, profanity, offensive
):
    answers = with_guesses(name, SourceSettings(), Tweet("", text, label))
    assert (answers.get("profanity"), answers.get("offensive")) == (profanity, offensive)


def test_a_set_with_a_reader_loads_alone_in_its_stated_parts(read, tmp_path):
    parts = (f"text\tlabels\n{n} a\tIdentityDirectedAbuse\n{n} b\tNeutral\n" for n in "xyz")
    read("cad", *parts)
    gold, _ = load_gold(data_settings("cad"), tmp_path, Sources(), 0.5)
    assert (gold.classes, gold.hate_classes) == (["hate", "not_hate"], ["hate"])
    assert [table["text"].to_pylist() for table in gold.tables] == [
        [f"{n} a", f"{n} b"] for n in "xyz"
    ]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "rows", "yeses"),
    [
        ("jigsaw", None, {"hate": 1405, "threat": 478}),
        ("toxic_spans", 16_100, {}),
        ("ghc", 27_546, {"threat": 155}),
        ("cad", 23_417, {"hate": 2305, "insult": 1054}),
        ("hatexplain", 20_109, {"hate": 6484}),
        ("identity_remarks", 2221, {"hate": 1249}),
        ("identity_remarks_de", 970, {"hate": 1755 - 1249}),
        ("fox_news", 1528, {"hate": 435}),
        ("surge", 1000, {"offensive": 501}),
        ("gahd", 10_996, {"hate": 4666}),
        ("germeval2018", 8541, {}),
        ("toldbr", 21_000, {}),
        ("mlma_fr", 4014, {}),
        ("mlma_ar", 3353, {}),
        ("cold", 37_480, {}),
        ("hatecheck_de", 3645, {}),
    ],
)
def test_real_sets_have_their_published_counts(name, rows, yeses, mirror):
    posts, source = DATA_SETS[name].read_main(mirror), SourceSettings()
    if name == "jigsaw":  # its labels are published for its training comments
        posts = [post for post in posts if post.split == "training"]
    else:
        assert len(posts) == rows
    answers = (answers_of(name, source, post) for post in posts)
    counts = Counter(label for each in answers for label in yeses if each.get(label))
    assert counts == yeses
