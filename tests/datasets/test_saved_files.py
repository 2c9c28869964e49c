"""Files as tools and people save them: each is read rightly, or refused with its cause."""

import csv
import gzip
import io
import json
import logging
import os
import random
import zipfile
from datetime import date

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from longtail.core.errors import LongtailError
from longtail.core.paths import link_inputs
from longtail.datasets.hydration.lookup import read_ids
from longtail.datasets.tables.dates import tweet_date
from longtail.datasets.tables.files import Layout, data_files
from longtail.datasets.tables.reader import read_rows, read_tweets
from tests.datasets.test_tables import read, workbook

A, B = 1231600000000000001, 1231600000000000002
TWO = ["we fed the hens", "the bus was late"]


def texts(path, content, **columns):
    return [text for _, text in read(path, content, columns=columns)]


def zipped(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def parquet(**columns):
    buffer = io.BytesIO()
    pq.write_table(pa.table(columns), buffer)
    return buffer.getvalue()


SCRIPT = "window.YTD.tweets.part0 = " + json.dumps(
    [{"tweet": {"full_text": t}} for t in TWO], indent=1
)
OUTBOX = {
    "id": "outbox.json",
    "orderedItems": [
        {"type": "Create", "object": {"content": "<p>we fed the <a href='x'>hens</a></p>"}},
        {"type": "Announce", "object": "https://example.invalid/1"},
        {"type": "Create", "object": {"content": "<p>the bus was late</p>"}},
    ],
}
TABLE = "text,n\nwe fed the hens,1\nthe bus was late,2\n"
NESTED = [{"post": {"body": {"said": text}}} for text in TWO]


@pytest.mark.parametrize(
    ("name", "content", "column"),
    [
        ("tweets.js", SCRIPT, None),
        ("x.zip", zipped({"data/tweets.js": SCRIPT, "data/account.js": "x", "a.html": "y"}), None),
        ("outbox.json", json.dumps(OUTBOX), None),
        ("a.csv", "text,full_text\nwe fed the hens,\nthe bus…,the bus was late\n", None),
        ("a.csv", "text,full_text\nwe fed the hens,NA\nthe bus…,the bus was late\n", None),
        ("a.jsonl", "\n".join(json.dumps({"rawContent": text}) for text in TWO), None),
        ("a.jsonl", "\n".join(json.dumps({"data": text}) for text in TWO), "data"),
        ("a.json", json.dumps(NESTED), "post.body.said"),
        ("a.json", json.dumps({"id": 1, "page": {"all": NESTED}}), "page.all.post.body.said"),
        (
            "a.json",
            '{"posts": [\n{"text": "we fed the hens"},\n{"text": "the bus was late"}]}',
            "posts.text",
        ),
        (
            "a.jsonl",
            "\n".join(json.dumps({"turns": [{"t": "x"}, {"t": t}]}) for t in TWO),
            "turns.1.t",
        ),
        ("a.parquet", parquet(post=[{"said": text} for text in TWO]), "post.said"),
        ("a.csv", "a.b,n\nwe fed the hens,1\nthe bus was late,2\n", "a.b"),
        ("a.txt", "we fed the hens\tOTHER\nthe bus was late\tOTHER\n", "column_1"),
        ("a.csv", "x;we fed the hens\ny;the bus was late\n", "column_2"),
        ("a.tsv", f"{A}\tx\twe fed the hens\n{B}\ty\tthe bus was late\n", "column_3"),
        ("a.xlsx", workbook(only=[["x", TWO[0]], ["y", TWO[1]]]), "column_2"),
        ("a.txt", '"text" "n"\n"1" "we fed the hens" 1\n"2" "the bus was late" 2\n', None),
        ("a.tsv", '"text"\n"1"\t"we fed the hens"\n"2"\t"the bus was late"\n', None),
        ("a.csv", "\n" * 500 + TABLE, None),
        ("a.csv", ",\r\n" * 500 + TABLE, None),
        ("a.xlsx", workbook(only=[[]] * 50 + [["text"], *([text] for text in TWO)]), None),
        ("a.csv", "Comment,from May\nid,text\n1,we fed the hens\n2,the bus was late\n", None),
        ("a.zip", zipped({"a.csv": TABLE, ".ipynb_checkpoints/a-checkpoint.csv": TABLE}), None),
        ("a.csv", f'"id","text"\n"{A}","we fed the hens",\n"2","the bus was late",\n', None),
        ("a.csv", '"id","text"\n"1","we fed the hens",\n"2","the bus was late",\n', None),
        (
            "a.json",
            json.dumps({f"{n}_x": {"tokens": t.split()} for n, t in enumerate(TWO)}),
            "tokens",
        ),
        ("a.json", json.dumps({"columns": ["text"], "data": [[t] for t in TWO]}), None),
        ("a.parquet.gzip", parquet(text=TWO), None),
        ("a.snappy.parquet", parquet(text=TWO), None),
        ("a.parquet.gz", gzip.compress(parquet(text=TWO), mtime=0), None),
    ],
    ids=lambda value: value[:12] if isinstance(value, str) else "",
)
def test_each_holds_the_same_two_posts(name, content, column, tmp_path):
    assert texts(tmp_path / name, content, text=column) == TWO


def test_a_line_that_starts_with_a_quoted_number_is_a_line(tmp_path):
    lines = ["good morning all", '"1984" was a manual', "ok"]
    assert texts(tmp_path / "a.txt", "\n".join(lines)) == lines


def test_posts_in_a_list_do_not_share_the_id_of_what_encloses_them(tmp_path):
    content = json.dumps({"id": "all", "posts": [{"text": "a", "id": 7}, {"text": "b"}]})
    found = read(tmp_path / "a.json", content, columns={"text": "posts.text"})
    assert found == [("7", "a"), ("2", "b")]


def test_a_row_with_the_words_of_a_header_is_a_row(tmp_path):
    for rows in (["hello there,web", "class,post", "bye,web"], ["post,class", "bye,web"]):
        found = texts(tmp_path / "a.csv", "\n".join(["text,source", *rows]))
        assert found == [row.partition(",")[0] for row in rows]


def _zip_with(flag_bits=0, method=0):
    """The standard library writes neither kind, so the directory's entry is changed by hand."""
    content = bytearray(zipped({"a.csv": TABLE}))
    entry = content.index(b"PK\x01\x02")
    content[entry + 8], content[entry + 10] = flag_bits, method
    return bytes(content)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.txt", "we fed the hens\tOTHER\nthe bus\tOTHER\n", "--text-column.*column_1.*'lines'"),
        ("a.csv", 'text,who\n"we fed,ann\nthe hens 6",bo\n', "opened on line 2 closes on line 3"),
        ("a.json", json.dumps(NESTED * 2), "path, and these are here: 'body.said'"),
        ("a.jsonl", '{"data": ["a", "b"]}', "no column for the text among 'data'"),
        ("a.csv", 'text\n"' + "a long line\n" * 30_000 + '"\n', "line 2 has a text over the limit"),
        ("a.csv", "text" + "".join(f",c{n}" for n in range(20_000)), "over the limit of 5,000"),
        ("a.csv", "\n" * 100_002 + TABLE, "over 100,000 blank rows"),
        ("a.zip", _zip_with(flag_bits=1), "has a password"),
        ("a.zip", _zip_with(method=9), "Deflate64"),
        ("a.parquet", parquet(text=[b"\xff"]), "not utf-8"),
    ],
    ids=lambda value: value[:12] if isinstance(value, str) else "",
)
def test_what_cannot_be_read_surely_is_refused(name, content, message, tmp_path):
    with pytest.raises(LongtailError, match=message):
        read(tmp_path / name, content)


def test_parquet_columns_of_any_type_can_be_kept(tmp_path):
    waits = pa.array([1_000_000_001], pa.duration("ns"))
    inner = pa.StructArray.from_arrays([waits], ["wait"])
    (tmp_path / "a.parquet").write_bytes(parquet(text=["a"], blob=[b"\xffx"], wait=waits, s=inner))
    (table,) = read_tweets([tmp_path / "a.parquet"], Layout(), 9, keep_columns=True)
    kept = table["kept"][0].as_py()
    assert (kept["blob"], kept["wait"]) == ("\\xffx", "1000000001")
    assert json.loads(kept["s"]) == {"wait": "1000000001"}


@pytest.mark.parametrize("content", [f'"x"\n"1" {A}\n"2" {B}\n', f"x\n1 {A}\n2 {B}\n"])
def test_ids_that_r_wrote_with_row_names(content, tmp_path):
    (tmp_path / "ids.txt").write_text(content)
    assert read_ids([tmp_path / "ids.txt"], Layout()).tolist() == [A, B]


def test_a_folder_is_read_through_links_and_says_what_it_leaves_out(tmp_path, caplog):
    folder, elsewhere = tmp_path / "posts", tmp_path / "elsewhere"
    for path in (folder / "license-plate-posts.csv", folder / "LICENSE", elsewhere / "b.csv"):
        path.parent.mkdir(exist_ok=True)
        path.write_text(TABLE)
    (folder / "more").symlink_to(elsewhere)
    (elsewhere / "back").symlink_to(folder)
    logging.getLogger("longtail").addHandler(caplog.handler)
    with caplog.at_level(logging.INFO, "longtail"):
        assert [file.name for file in data_files([folder])] == ["license-plate-posts.csv", "b.csv"]
    logging.getLogger("longtail").removeHandler(caplog.handler)
    assert "not read as data: LICENSE" in caplog.text
    # DVC does not follow a link to a folder from inside another, so each file needs its own.
    link_inputs(tmp_path / "link", [folder])
    assert "b.csv" in [name for _, _, names in os.walk(tmp_path / "link") for name in names]


@pytest.mark.parametrize(
    ("written", "day"),
    [
        ("2022-03-23 18:00:00 PDT", 24),
        ("2022-03-23 16:00:00 PDT", 23),
        ("2022-03-24 00:30 CET", 23),
        ("2022-03-24 01:00 GMT+3", 23),
        ("2022-03-23 23:00 UTC", 23),
        ("2022-03-23T23:00:00-02:00", 24),
        ("2022-03-23 23:00", 23),
    ],
)
def test_a_time_zone_moves_the_day(written, day):
    assert tweet_date(written, "1", None) == date(2022, 3, day)


def test_a_time_zone_with_several_meanings_is_refused():
    with pytest.raises(LongtailError, match="time zone 'IST'"):
        tweet_date("2022-03-23 18:00 IST", "1", None)


WORDS = [
    "hens",
    "a",
    "é",
    "😀",
    ",",
    ", ",
    ";",
    "|",
    '"',
    "'",
    "\n",
    "\t",
    "NULL",
    "007",
    "text",
    "label",
    "=",
]


def _delimited(rows, draw):
    buffer = io.StringIO()
    quoting = draw.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
    ending = draw.choice(["\n", "\r\n"])
    writer = csv.writer(
        buffer, delimiter=draw.choice(",;\t|"), quoting=quoting, lineterminator=ending
    )
    writer.writerows([rows[0], *(row.values() for row in rows)])
    return (draw.choice(["", "\ufeff", ending * 40]) + buffer.getvalue()).encode()


WRITERS = {
    "a.csv": _delimited,
    "a.tsv.gz": lambda rows, draw: gzip.compress(_delimited(rows, draw)),
    "a.zip": lambda rows, draw: zipped({"in/a.csv": _delimited(rows, draw)}),
    "a.jsonl": lambda rows, _: "\n".join(map(json.dumps, rows)).encode(),
    "a.json": lambda rows, draw: json.dumps(rows, indent=draw.choice([None, 1])).encode(),
    "a.parquet": lambda rows, _: parquet(**{key: [row[key] for row in rows] for key in rows[0]}),
    "a.xlsx": lambda rows, _: workbook(only=[list(rows[0]), *(list(r.values()) for r in rows)]),
}


@pytest.mark.parametrize("name", WRITERS)
def test_random_tables_are_read_back_the_same(name, tmp_path):
    draw = random.Random(name)
    for _ in range(10 if name == "a.xlsx" else 100):
        columns = draw.sample(["id", "text", "label", "note"], 4)
        rows = []
        for number in range(draw.randint(1, 8)):
            text, note = (
                "x" + "".join(draw.choices(WORDS, k=draw.randint(0, 6))) + "." for _ in "12"
            )
            cells = {"id": str(A + number), "text": text, "label": draw.choice("01"), "note": note}
            rows.append({column: cells[column] for column in columns})
        (tmp_path / name).write_bytes(WRITERS[name](rows, draw))
        (file,) = data_files([tmp_path / name])
        assert [row.cells for row in read_rows(file, Layout())] == rows
