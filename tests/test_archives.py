import bz2
import gzip
import json
import lzma
import random

import numpy as np
import pytest

from longtail import LongtailError
from longtail.corpora.hydration.hydrate import hydrated
from longtail.corpora.hydration.readers import read_archives, read_ids
from longtail.corpora.hydration.settings import Sources
from longtail.corpora.tables.layout import Layout
from tests.test_tables import workbook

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
    monkeypatch.setattr("longtail.corpora.hydration.answers.CHUNK", 7)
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
