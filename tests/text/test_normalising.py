import random
import re
from unittest import mock

import emoji
import pytest
from hypothesis import given
from hypothesis import strategies as st

from longtail.core.errors import LongtailError
from longtail.evaluation.behaviour.perturbations import disguise
from longtail.text.markup import LINK, content_words, tokens, words_only
from longtail.text.profiles import PROFILES, normaliser
from longtail.text.profiles.offenseval import split_emoji
from longtail.text.profiles.segmenter import LinearSegmenter, english
from tests.building import python, sample_rows


@pytest.mark.parametrize(
    ("raw", "expected"),
    [
        ("RT @bob The CATS were playing https://t.co/x1", "the cat be playing"),
        ("@USER look URL", "look"),
        (
            "#Buildthewall #BanCars #speedofart #MAGA2020",
            "build the wall ban car speed of art maga 2020",
        ),
        ("#selfiesunday #lock_the_door", "selfie sunday lock the door"),
        ("I WASN'T sure, they’re late, Can't go", "i be not sure , they be late , can not go"),
        ("shouldn't've, won't, the dog's", "should not have , will not , the dog"),
        ("sooooo gooood coooool!!!!", "so good cool !"),
        ("nice :-) :))) sad :( <3", "nice <happy> <happy> sad <sad> <heart>"),
        ("a👨‍👩‍👧b 🇫🇷👍🏽❤️", "a 👨‍👩‍👧 b 🇫🇷 👍🏽 ❤"),
        ("salt &amp; pepper &amp;amp; &#128514;", "salt & pepper & 😂"),
        ("d**n it", "d**n it"),
        ("fo\u200bol", "fool"),
    ],
)
def test_long_tail(raw, expected):
    assert normaliser("long_tail")(raw) == expected


def test_offenseval_keeps_case_and_names_emoji():
    raw = "@bob He is SO #Funny 😂😂 https://t.co/x &amp; 👍🏽"
    assert normaliser("offenseval")(raw) == (
        "@USER He is SO Funny FACE WITH TEARS OF JOY FACE WITH TEARS OF JOY "
        "& THUMBS UP MEDIUM SKIN TONE"
    )


@pytest.mark.parametrize("profile", [name for name in PROFILES if name != "raw"])
def test_a_raw_tweet_and_its_olid_spelling_read_alike(profile):
    raw = "@ann @bob_2 Tom & Jerry <here>\nhttps://t.co/Ab1"
    olid = "@USER @USER Tom &amp; Jerry &lt;here&gt; URL"
    assert normaliser(profile)(raw) == normaliser(profile)(olid)


def test_light_changes_nothing_else():
    text = "Mail a@b.org: this&nothing, awww. #So… CURL 😂"
    assert normaliser("light")(f"@ann @bob {text} www.x.org") == f"@USER {text} URL"


@pytest.mark.parametrize("profile", [name for name in PROFILES if name != "raw"])
@given(st.text(st.characters() | st.sampled_from("#@&;:'ao \n\ud83d")))
def test_any_text_becomes_one_encodable_line(profile, text):
    line = normaliser(profile)(text)
    assert line == " ".join(line.split()) == line.encode().decode()


def test_texts_that_stall_or_crash_ekphrasis_keep_their_content():
    normalise = normaliser("long_tail")
    letters = "abcdefghijklmnopqrstuvwxyz"
    assert normalise("".join(letter * 3 for letter in letters)) == letters
    assert normalise("1234567890" * 2500).replace(" ", "") == "1234567890" * 2500
    assert normalise("#" + "thecat" * 400).replace(" ", "") == "thecat" * 400


def test_overlong_text_is_refused():
    with pytest.raises(LongtailError, match="limit of 100,000"):
        normaliser("light")("a" * 100_001)


@pytest.mark.slow
def test_the_segmenter_finds_what_ekphrasis_finds_by_recursion():
    from ekphrasis.classes import segmenter

    statistics = english()
    counts = {1: statistics.unigrams, 2: statistics.bigrams}
    with mock.patch.object(segmenter, "read_stats", lambda _, size: counts[size]):
        stock = segmenter.Segmenter()
    stock.P2w = statistics.bigrams
    ours, words, chance = LinearSegmenter(statistics), statistics.commonest(3000), random.Random(0)
    for _ in range(150):
        tag = "".join(chance.choices(words, k=3)) + chance.choice(["", "", "xqz"])
        assert " ".join(ours.words(tag)) == stock.segment(tag)


@pytest.mark.slow
def test_ekphrasis_is_silent_offline_and_free_of_the_hash_seed(tmp_path):
    script = (
        "import sys; sys.addaudithook(lambda e, _: e.startswith('socket.') and sys.exit(e));"
        "from longtail.text.profiles import normaliser;"
        "print(normaliser('long_tail')('#nowaytoknow zzzqqqxxx heeellooo'), 'nltk' in sys.modules)"
    )
    runs = [python("-c", script, HOME=str(tmp_path), PYTHONHASHSEED=seed) for seed in "12"]
    assert {(run.stdout, run.stderr) for run in runs} == {("no way to know zqx hello False\n", "")}
    assert not list(tmp_path.iterdir())


def test_tokens_and_content_words():
    words = tokens("@USER They don't d**n care, 2 cats!", "light")
    assert words == ["@USER", "They", "don't", "d**n", "care", ",", "2", "cats", "!"]
    assert content_words(words) == ["care", "cats"]


@given(
    st.lists(st.sampled_from([*"@＠rRtT_ é1\n", "URL", "HTTP", "://", "Www.", "pic.Twitter.com/"]))
)
def test_markup_is_found_as_by_the_plain_patterns(parts):
    text = "".join(parts)
    plain = re.sub(r"(?<![A-Za-z0-9_])[@＠][A-Za-z0-9_]+", " ", LINK.sub(" ", text))
    assert words_only(text) == re.sub(r"(?i)\bRT\b", " ", plain)


def test_every_emoji_is_found_whole():
    for symbol in emoji.EMOJI_DATA:
        assert list(split_emoji(f"a{symbol}7")) == [("a", False), (symbol, True), ("7", False)]


@pytest.mark.parametrize(
    ("disguised", "plain"),
    [
        ("you іdiоt, ѕо ｓａｄ", "you idiot, so sad"),
        ("id\u200biot w\u2060ho\u00adle", "idiot whole"),
        ("1d10t, 5hut th47 m0u7h", "idiot, shut that mouth"),
        ("L0S3R cl@wn a$$", "LOSER clawn ass"),
        ("a c l o w n, or a s s e s", "a clown, or asses"),
        ("ｉ\u200bｄi\u2066o\ufe0ft, I´m 1ll.really", "idiot, I'm ill.really"),
        ("such an i d i o t!", "such an idiot!"),
    ],
)
def test_robust_undoes_disguises(disguised, plain):
    assert normaliser("robust")(disguised) == plain


@pytest.mark.parametrize(
    "text",
    [
        "1st 3rd 10am 5min 70s $50 $5bn 1.5bn AR15 H1 covid19 b4 4ever #Trump45 1,500people",
        "help@USER or ann@example.org, I'm a b c",
        "а он не сор, λόγος και ον",
        "👨\u200d👩\u200d👧 می\u200cخواهم",
    ],
)
def test_robust_leaves_numbers_names_and_other_scripts(text):
    assert normaliser("robust")(text) == text


@pytest.mark.parametrize("kind", ["look_alikes", "zero_width", "leetspeak"])
def test_robust_restores_nearly_every_disguised_tweet(kind):
    robust = normaliser("robust")
    texts = [row["text"] for row in sample_rows() if "#" not in row["text"]]
    assert sum(disguise(text, kind) != text for text in texts) > len(texts) / 2
    same = [robust(disguise(text, kind)).lower() == robust(text).lower() for text in texts]
    assert sum(same) > 0.97 * len(texts)
