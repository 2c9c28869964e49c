import hashlib
import random
import string
import unicodedata
from pathlib import Path

import pytest

from longtail.evaluation.behaviour.perturbations import disguise
from longtail.text.profiles import plain
from longtail.text.profiles.plain import normalise
from tests.building import python, sample_rows


@pytest.mark.parametrize(
    "dressed",
    [
        "RT @ann: .@bob nice day https://t.co/x1",
        "@USER @USER nice day URL",
        "@user@user nice day (URL) #SemST",
        "[USER]\u200d nice day [URL]",
        "rt <user> nice\\nday <url>",
        "/u/some-one #nice #day htt…",
        "u/someone nice \ufe0f day\ue011 http",
    ],
)
def test_no_mark_of_a_site_or_data_set_is_left(dressed):
    assert normalise(dressed) == "nice day"


@pytest.mark.parametrize(
    ("raw", "expected"),
    [
        ("#BuildBridges#USAToday #lock_it #DVDs", "Build Bridges USA Today lock it DVDs"),
        ("#Vote2020 #Women4Peace #h4te #mp3", "Vote 2020 Women 4 Peace hate mp3"),
        ("don‚Äôt donâ€™t don\\u2019t don’t l’été", "don't don't don't don't l'été"),
        ("ðŸ–• \\ud83d\\udd2a \\*so\\*", "middle finger knife *so*"),
        ("you🖕", "you middle finger"),
        ("😀😀 😀😂😭😂", "grinning tears of joy loudly crying"),
        ("👨🏿 👨🏻 🤦🏽‍♀️", "man dark skin man light skin woman facepalming medium skin"),
        ("🇫🇷🇯🇵🇫🇷 🏳️‍🌈 🏴󠁧󠁢󠁳󠁣󠁴󠁿", "France flag Japan flag rainbow flag Scotland flag"),
        ("🐀\u200d🔥 la♫", "rat fire la ♫"),
        ("cl🅾️wn h4️⃣te 🇨🇱🇴🇼🇳", "clown hate clown"),
        ("i.d.i.o.t. I i_d_i_o_t, I-D-I-O-T", "idiot. I idiot, IDIOT"),
        ("i. d. i. o. t, 1.d.1.0.t, i..d..i..o..t, p.i.g", "idiot, idiot, idiot, pig"),
        ("ɪᴅɪᴏᴛ ғᴏᴏʟ p\u0336i\u0336g\u0336 іdiоt", "idiot fool pig idiot"),
        ("1d10t h4te sh1t b1tch th3 hat3 a55 L0S3R", "idiot hate shit bitch the hate ass LOSER"),
        ("@USER URL", "."),
        (" ", ""),
    ],
)
def test_worked_examples(raw, expected):
    assert normalise(raw) == expected


@pytest.mark.parametrize(
    "text",
    [
        "U.S.A. e.g. a.k.a. snake_case x-ray 1.0.3 3-4-1 J. R. R. Tolkien and/or",
        "seat F4G, the A55, flat 5H1T, flat 5h1t, SW1A 1AA, BA1534, the m40",
        "mp3 mp3s ps4 4x4 h1b top10 10kids iphone7 3rd 10am $5bn",
        "f#ck C# ann@example.org C:\\new the Rt Hon, CURL, café, он не сор",
    ],
)
def test_codes_and_abbreviations_stay(text):
    assert normalise(text) == text


def test_any_word_comes_back_from_separators_and_small_capitals():
    chance = random.Random(0)
    letters = string.ascii_lowercase.replace("x", "")  # which has no small capital
    for _ in range(200):
        word = "".join(chance.choices(letters, k=chance.randint(4, 12)))
        small = "".join(unicodedata.lookup(f"LATIN LETTER SMALL CAPITAL {c}") for c in word)
        for disguised in (small, chance.choice("._-*").join(word)):
            assert normalise(f"such a {disguised}!") == f"such a {word}!"


@pytest.mark.parametrize("kind", ["look_alikes", "zero_width", "leetspeak"])
def test_it_restores_nearly_every_disguised_tweet(kind):
    texts = [row["text"] for row in sample_rows() if "#" not in row["text"]]
    same = [normalise(disguise(text, kind)).lower() == normalise(text).lower() for text in texts]
    assert sum(same) > 0.95 * len(texts)


def test_the_emoji_names_that_saved_models_depend_on_are_unchanged():
    table = Path(plain.__file__).with_name("emoji_words.tsv").read_text(encoding="utf-8")
    rows = [line for line in table.splitlines() if not line.startswith("#")]
    assert hashlib.sha256("\n".join(rows).encode()).hexdigest()[:16] == "7e9917bf955b1b7d"
    for row in rows:
        codes, name = row.split("\t")
        assert normalise("".join(chr(int(code, 16)) for code in codes.split())) == name


def test_characters_that_only_newer_pythons_know_read_alike_in_all():
    # Unicode 15 added a shaking face, and a raised Cyrillic "a" that its NFKC would lower.
    assert normalise("\U0001fae8 b\U0001e030d") == "shaking b d"


def test_it_needs_neither_emoji_nor_ekphrasis():
    script = (
        "import sys; sys.modules.update(emoji=None, ekphrasis=None);"
        "from longtail.text.profiles import normaliser;"
        "print(normaliser('plain')('\\U0001f600'))"
    )
    assert python("-c", script).stdout == "grinning\n"
