import bz2
import gzip
import json
import lzma
import random
import re
from functools import partial
from pathlib import Path

import numpy as np
import pytest

from longtail.cli.data import forget, hydrate
from longtail.core.errors import LongtailError
from longtail.datasets.hydration.lookup import hydrated, read_archives, read_ids
from longtail.datasets.hydration.settings import Sources
from longtail.datasets.tables.files import Layout
from tests.datasets.test_tables import workbook

ID, OTHER = 1231600000000000123, 572340476503724032
WHOLE = "two\nlines"
RETWEET = {"id": str(ID), "text": "RT @a: two…", "author_id": "7"}
V1 = {"id": 1.2316e18, "id_str": str(ID), "user": {"id_str": "7"}}
ARCHIVES = {
    "v1.jsonl": (V1 | {"text": WHOLE}, WHOLE),
    "v1_full.jsonl": (V1 | {"full_text": WHOLE}, WHOLE),
    "v1_extended.json": (V1 | {"text": "two…", "extended_tweet": {"full_text": WHOLE}}, WHOLE),
    "v1_retweet.jsonl": (
        V1 | {"full_text": "RT @a: two…", "retweeted_status": {"full_text": WHOLE}},
        f"RT @a: {WHOLE}",
    ),
    "twarc2_page.jsonl": (
        {
            "data": [RETWEET | {"referenced_tweets": [{"type": "retweeted", "id": "5"}]}],
            "includes": {"tweets": [{"id": "5", "text": WHOLE}]},
            "__twarc": {},
        },
        f"RT @a: {WHOLE}",
    ),
    "twarc2_flat": (
        RETWEET | {"referenced_tweets": [{"type": "retweeted", "id": "5", "text": WHOLE}]},
        f"RT @a: {WHOLE}",
    ),
    "twarc2_long.jsonl": (RETWEET | {"text": "two…", "note_tweet": {"text": WHOLE}}, WHOLE),
    "twarc.csv": (f"id,conversation_id,author_id,text,author.name\n{ID},5,7,two\\nlines,A", WHOLE),
    "hydrator.csv": (
        f'created_at,id,text,user_id,user_name\nx,{ID},"{WHOLE}\\n",7,A',
        f"{WHOLE}\\n",
    ),
}


@pytest.mark.parametrize("name", ARCHIVES)
@pytest.mark.parametrize(
    ("suffix", "compress"),
    [("", bytes), (".gz", gzip.compress), (".bz2", bz2.compress), (".xz", lzma.compress)],
)
def test_every_archive_format(name, suffix, compress, tmp_path):
    content, expected = ARCHIVES[name]
    content = content if isinstance(content, str) else json.dumps(content)
    (tmp_path / (name + suffix)).write_bytes(compress(content.encode()))
    assert [(a.id, a.text, a.author) for a in read_archives([tmp_path])] == [(ID, expected, "7")]


def test_a_streams_notices_and_its_last_half_line(tmp_path, cache_home, caplog):
    lines = [
        {"delete": {"status": {"id_str": "1"}}},
        *({"id_str": str(number), "text": "kept"} for number in (1, 2, 3)),
        {"limit": {"track": 5}},
        {"delete": {"status": {"id_str": "2"}}},
    ]
    (tmp_path / "a.jsonl").write_text("\n".join([*map(json.dumps, lines), '{"id_str": "4", "te']))
    with hydrated(np.array([1, 2, 3, 4]), Sources([tmp_path / "a.jsonl"])) as results:
        statuses = [lookup.status.key for lookup in results.get([1, 2, 3, 4])]
    assert statuses == ["deleted", "deleted", "found", "never_asked"]
    assert "skipped 1 broken lines, from line 7" in caplog.text


def test_the_join_equals_a_dictionarys(tmp_path, cache_home, monkeypatch):
    monkeypatch.setattr("longtail.datasets.hydration.store.CHUNK", 7)
    chance = random.Random(0)
    rows = [(2**63 + chance.randrange(200), f"é\0{number}") for number in range(300)]
    (tmp_path / "a.jsonl").write_text("\n".join(json.dumps({"id": i, "text": t}) for i, t in rows))
    first = dict(reversed(rows))
    ids = [2**63 + chance.randrange(-20, 220) for _ in range(200)]
    with hydrated(np.array(ids, np.uint64), Sources([tmp_path / "a.jsonl"])) as results:
        assert [(a.id, a.text) for a in results.get(ids)] == [(i, first.get(i, "")) for i in ids]


def ids_in(path, content):
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_ids([path], Layout()).tolist()


@pytest.mark.parametrize("name", ["ids.txt", "ids.csv"])
@pytest.mark.parametrize(
    "content",
    [
        f"{ID}\n{OTHER}\n",
        f"\ufeffTweet ID\r\n{ID}\r\n\r\n {OTHER} ",
        f"My list\n\n{ID}\n{OTHER}",
        f"{ID},racism\n{OTHER},none",
        f"0;{ID}\n1;{OTHER}",
        f"status,verdict\n{ID},1\n{OTHER},0",
        f"tweet\tlabel\n{ID}\t1\n{OTHER}\t0",
        f"id,text\n{ID},hi\n{OTHER},ho",
        f'"{ID}"\n\'{OTHER}',
        f'ID_{ID}\n="{OTHER}"',
        f"https://x.com/a/status/{ID}?s=20\nhttps://twitter.com/b/statuses/{OTHER}",
    ],
)
def test_id_files_as_people_keep_them(content, name, tmp_path):
    assert ids_in(tmp_path / name, content) == [ID, OTHER]


def test_ids_in_excel_and_json(tmp_path):
    assert ids_in(tmp_path / "a.xlsx", workbook(s=[[str(ID)], [str(OTHER)]])) == [ID, OTHER]
    assert ids_in(tmp_path / "a.json", json.dumps([ID, str(OTHER)])) == [ID, OTHER]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "id\n1.2316E+18\n", "line 2: a spreadsheet has rounded"),
        ("a.txt", "1,2316E+18\n5,7234E+17\n", "line 1: a spreadsheet has rounded"),
        ("a.csv", "1,2316E+18;a\n5,7234E+17;b\n", "line 1: a spreadsheet has rounded"),
        ("a.txt", "1231600000000120000\n572340476503724000\n20\n", "2 of 2 IDs end in zeros"),
        ("a.xlsx", workbook(s=[["id"], [ID]]), "spreadsheet has rounded"),
        ("a.txt", "\n".join(f"12385411966753{n}600" for n in range(10, 20)), "all 10 IDs end in"),
        ("a.csv", f"id,url\n1,https://x.com/a/status/{ID}", "'id' looks like row numbers"),
        ("a.jsonl", '{"id": 1.2316e+18}', "spreadsheet has rounded"),
        ("a.txt", f"{ID}\n{ID}0\n{OTHER}", "line 2: .* is not a tweet ID"),
        ("a.txt", f"{ID}\n1,2\n{OTHER}\n1&ids=2", "line 2"),
        ("a.csv", f"{ID},{OTHER}\n{ID},{OTHER}", "no header names a column for the id"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "bytes",
)
def test_damaged_and_doubtful_ids_are_refused(name, content, message, tmp_path):
    with pytest.raises(LongtailError, match=message):
        ids_in(tmp_path / name, content)


def test_one_round_id_among_sound_ones_passes(tmp_path):
    assert len(ids_in(tmp_path / "a.txt", f"{ID}\n572340476503724000\n")) == 2


def snowflakes(count, busy_share):
    """IDs as X makes them: a time, a machine, and a count that is above 0 only when it is busy."""
    chance = random.Random(0)
    starts = (chance.randrange(10**18, 2 * 10**18) >> 12 << 12 for _ in range(count))
    return [start + (chance.random() < busy_share) * chance.randint(1, 9) for start in starts]


def through_a_float(ids, form="{:.0f}"):
    return "\n".join(form.format(float(tweet_id)) for tweet_id in ids)


@pytest.mark.parametrize(
    "content",
    [
        through_a_float(snowflakes(50, 0.3)),
        through_a_float(snowflakes(200, 0.3), "{:.1f}") + f"\n{ID}",
        through_a_float(ID + 987_654_321 * number for number in range(5)),
    ],
    ids=["whole", "one sound ID", "few, with unlikely bits"],
)
def test_ids_that_passed_through_a_float_are_refused(content, tmp_path):
    with pytest.raises(LongtailError, match=r"a\.txt: .*float.*has rounded them.*original file"):
        ids_in(tmp_path / "a.txt", content)


@pytest.mark.parametrize(
    ("ids", "warned"),
    [
        (snowflakes(2000, 0.1), False),
        (snowflakes(9, 0), False),
        (snowflakes(49, 0), True),
        ([f"ID_{tweet_id}" for tweet_id in snowflakes(99, 0)], False),
        (range(10**10, 10**10 + 99), False),
    ],
)
def test_ids_that_a_float_holds_by_chance_pass(ids, warned, tmp_path, caplog):
    assert len(ids_in(tmp_path / "a.txt", "\n".join(map(str, ids)))) == len(ids)
    assert ("may have rounded" in caplog.text) == warned


def test_an_archive_of_rounded_ids_is_read_with_a_warning(tmp_path, caplog):
    (tmp_path / "a.csv").write_text("id,text\n" + through_a_float(snowflakes(60, 0.3), "{:.0f},hi"))
    assert len(list(read_archives([tmp_path / "a.csv"]))) == 60
    assert "has rounded them, so many of its tweets will not be found" in caplog.text


TABLE = [["id", "text"], [str(ID), "hi"]]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.jsonl", b'{"id": 1, "words": "hi"}', "no column for the text among 'id', 'words'"),
        ("a.csv", b"id,text,tweet\n1,a,b", "the text could be in"),
        ("a.csv", b"id,tweet_id,text\n1,2,b", "the id could be in"),
        ("a.csv", b"id,text,user_id,userId\n1,a,2,3", "the author could be in"),
        ("a.csv", b"number,words\nx,y", "no header names"),
        ("a.csv", b"number,text\n1,hi", "has no ID"),
        ("a.csv", "id,text\n1,café".encode("cp1252"), "is not utf-8"),
        ("a.csv", "id,text\n1,hi".encode("utf-16-le"), "NUL"),
        ("a.xlsx", workbook(may=TABLE, june=TABLE), "'may', 'june'"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "bytes",
)
def test_an_archives_error_advises_no_option_since_it_takes_none(name, content, cause, tmp_path):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(LongtailError, match=f"{name}.*{cause}.*named id and text") as raised:
        list(read_archives([tmp_path / name]))
    assert not re.search(r" --|params\.yaml|name its|'lines'", str(raised.value))


@pytest.mark.parametrize("run", [forget, partial(hydrate, output=Path("out.jsonl"))])
@pytest.mark.parametrize(
    ("name", "content", "option", "value"),
    [
        ("a.csv", f"id,tweet_id\n{ID},{OTHER}".encode(), "id-column", "tweet_id"),
        ("a.jsonl", b'{"number": 5}', "id-column", "number"),
        ("a.csv", f"id,by\n{ID},José".encode("cp1252"), "encoding", "cp1252"),
        ("a.xlsx", workbook(may=TABLE, june=TABLE), "sheet", "may"),
    ],
    ids=["two columns", "no column", "encoding", "sheet"],
)
def test_the_option_that_a_list_of_ids_asks_for_works(
    name, content, option, value, run, tmp_path, cache_home, monkeypatch, caplog
):
    monkeypatch.chdir(tmp_path)
    caplog.set_level("INFO", "longtail")
    Path(name).write_bytes(content)
    with pytest.raises(LongtailError) as raised:
        run(Path(name))
    assert re.findall(r"--[\w-]+|params\.yaml", str(raised.value)) == [f"--{option}"]
    run(Path(name), **{option.replace("-", "_"): value})
    assert re.search("forgot 1 tweets|1 of 1 IDs are missing", caplog.text)
