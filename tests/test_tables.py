import csv
import gzip
import io
import json
import zipfile

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from longtail import LongtailError
from longtail.corpora.tables.layout import Layout
from longtail.corpora.tables.reader import read_rows, read_tweets
from longtail.corpora.tables.writer import write_tables

CLEAN = [("007", "hello, world"), ("1231600000000000001", "NULL")]


def read(path, content, **layout):
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    tables = read_tweets([path], Layout(**layout), size=2)
    return [(row["id"], row["text"]) for table in tables for row in table.to_pylist()]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", 'id,text\n007,"hello, world"\n1231600000000000001,NULL\n'),
        ("a.CSV", "\ufeffTweet ID;Tweet\r\n007;hello, world\r\n;\r\n1231600000000000001;NULL"),
        ("a.csv", 'My tweets,\n\nID, Text\n007, "hello, world"\n\n1231600000000000001,NULL\n'),
        ("a.csv", "sep=|\nid|comment|\n007|hello, world|\nid|comment|\n1231600000000000001|NULL|"),
        ("a.tsv", "text\tid\rhello, world\t007\rNULL\t 1231600000000000001 \r"),
        ("a.txt", "id\ttext\n007\thello, world\n1231600000000000001\tNULL\n"),
        (
            "a.jsonl",
            '{"id":"007","text":"hello, world"}\n\n{"text":"NULL","id":1231600000000000001}',
        ),
        (
            "a.csv.gz",
            gzip.compress(b'id,text\n007,"hello, world"\n1231600000000000001,NULL\n', mtime=0),
        ),
    ],
)
def test_files_as_people_save_them_read_alike(name, content, tmp_path):
    assert read(tmp_path / name, content) == CLEAN


def test_parquet_keeps_ids_exact_and_empty_tweets(tmp_path):
    moments = pa.array([1_700_000_000_123_456_789, None], pa.timestamp("ns"))
    buffer = io.BytesIO()
    pq.write_table(pa.table({"ID": [2**62 + 1, 5], "Text": [b"nan", None], "at": moments}), buffer)
    assert read(tmp_path / "a.parquet", buffer.getvalue()) == [(str(2**62 + 1), "nan"), ("5", "")]


def test_a_line_a_tweet_keeps_every_line_as_it_is(tmp_path):
    lines = ["tweet, retweet, repeat", "", '"quoted", 123', "text"]
    assert read(tmp_path / "a.txt", "\n".join(lines)) == list(zip("1234", lines, strict=True))


def test_a_single_column_is_not_cut_at_commas(tmp_path):
    rows = read(tmp_path / "a.csv", 'text\nwell, yes\n\n"two\nlines"\n\n')
    assert rows == [("1", "well, yes"), ("2", ""), ("3", "two\nlines")]


@pytest.mark.parametrize("separator", ["\t", ","])
def test_a_stray_quote_swallows_nothing(separator, tmp_path):
    texts = ['"opens only', "plain", 'a "pair" inside', '"starts" but goes on', '"last']
    lines = [f"{number}{separator}{text}" for number, text in enumerate(texts)]
    rows = read(tmp_path / "a.csv", "\n".join([f"id{separator}text", *lines]))
    assert [text for _, text in rows] == texts


def test_two_stray_quotes_that_pair_up(tmp_path):
    content = 'id,text\n11,"opens\n12,plain\n13,closes"\n'
    rows = read(tmp_path / "a.tsv", content.replace(",", "\t"))
    assert rows == [("11", '"opens'), ("12", "plain"), ("13", 'closes"')]
    with pytest.raises(LongtailError, match="opened on line 2 closes on line 4"):
        read(tmp_path / "a.csv", content)


@given(st.lists(st.text('ab ,;"\n', max_size=12), max_size=6), st.sampled_from(",;\t"))
def test_whatever_the_csv_module_writes_is_read_back(tmp_path_factory, texts, separator):
    rows = [(str(10**17 + number), text) for number, text in enumerate(texts)]
    buffer = io.StringIO()
    csv.writer(buffer, delimiter=separator).writerows([("id", "text"), *rows])
    expected = [(tweet_id, text.strip()) for tweet_id, text in rows]
    assert read(tmp_path_factory.getbasetemp() / "any.csv", buffer.getvalue()) == expected


@given(
    st.lists(st.lists(st.text('ab ,"\r\n', max_size=8), min_size=2, max_size=2), max_size=5),
    st.sampled_from(["\n", "\r\n"]),
)
def test_a_carriage_return_that_pandas_leaves_unquoted_stays_in_its_cell(
    tmp_path_factory, rows, line_end
):
    def written(cell):
        return '"' + cell.replace('"', '""') + '"' if set(cell) & set(',"\n') else cell

    lines = [f"{written(text)},{10**17 + n},{written(note)}" for n, (text, note) in enumerate(rows)]
    content = line_end.join(["text,id,note", *lines])
    try:
        found = read(tmp_path_factory.getbasetemp() / "any.csv", content)
    except LongtailError as error:
        assume("look like separate rows" not in str(error))
        raise
    expected = [text.replace("\r\n", "\n").replace("\r", "\n").strip() for text, _ in rows]
    assert [text for _, text in found] == expected


@pytest.mark.parametrize(
    ("content", "texts"),
    [
        ("label,text\n0,came up\rearly\n1,rain\n", ["came up\nearly", "rain"]),
        ("text\ncame up\rearly\nrain\n", ["came up\nearly", "rain"]),
        ('text,label\r"came up\nearly",0\rrain,1\r', ["came up\nearly", "rain"]),
        ("text\rbeans\rrain\r", ["beans", "rain"]),
        ('label,text\n0,beans\r1,rain\n0,"sun"\r\r\n', ["beans", "rain", "sun"]),
    ],
)
def test_a_carriage_return_in_a_cell_is_told_from_one_that_ends_a_line(content, texts, tmp_path):
    assert [text for _, text in read(tmp_path / "a.csv", content)] == texts


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "id,text\n1,well, yes\n", "line 2 has 3 cells where the header has 2"),
        ("a.csv", "id,words\n1,hi\n", "no column for the text among 'id', 'words'.*--text-column"),
        ("a.csv", "hello there\nagain\n", "no header names a column.*'lines'"),
        ("a.csv", "Content,Comments\nhi,3\n", "could be in 'Content', 'Comments'"),
        ("a.csv", 'text,label\n"a,hate speech\nb,not hate\n6",not hate', "opened on line 2"),
        ("a.csv", 'text,date\n"a,2024-01-01 10:00\n6",2024-01-02 11:00', "opened on line 2"),
        ("a.csv", 'label,text\nx,a\ny,"b\nx,6"', "opened on line 3"),
        ("a.json", '{"id": {"0": 1}, "text": {"0": "a"}}', "holds a list or object"),
        ("a.csv", "tweet,comment\na,b\n", "could be in 'tweet', 'comment'"),
        ("a.csv", "text,text\na,b\n", "two columns are named 'text'"),
        ("a.csv", "text\ncafé".encode("cp1252"), "not utf-8 text.*--encoding"),
        ("a.csv", "text\nhi".encode("utf-16-le"), "NUL"),
        ("a.jsonl", '{"text": "a"}\n{"text": ', "line 2 is not a whole JSON object"),
        ("a.txt", "a" * 100_001, "line 1 has a text over the limit"),
        ("a.parquet", "id,text", "Parquet"),
        ("a.txt.gz", gzip.compress(b"hello" * 999, mtime=0)[:-9], "a.txt.gz"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "bytes",
)
def test_bad_files_are_refused_with_the_cause(name, content, message, tmp_path):
    with pytest.raises(LongtailError, match=message) as caught:
        read(tmp_path / name, content)
    assert name in str(caught.value)


def test_options_settle_doubts(tmp_path):
    content = "key,tweet,comment\nk,a,café\n".encode("cp1252")
    columns = {"text": "Comment", "id": "key"}
    assert read(tmp_path / "a.csv", content, columns=columns, encoding="cp1252") == [("k", "café")]
    assert read(tmp_path / "a.csv", "text\na,b", file_format="lines") == [
        ("1", "text"),
        ("2", "a,b"),
    ]


def test_kept_columns_are_never_dropped_silently(tmp_path):
    path = tmp_path / "a.jsonl"
    path.write_text('{"id": 1, "text": "a"}\n{"id": 2, "text": "b", "lang": "en"}\n')
    (table,) = read_tweets([path], Layout(), 2, keep_columns=True)
    assert table["kept"].to_pylist() == [{"text": "a", "lang": None}, {"text": "b", "lang": "en"}]
    with pytest.raises(LongtailError, match="'lang' first appears after row 1"):
        list(read_tweets([path], Layout(), 1, keep_columns=True))


def test_text_written_to_csv_cannot_run_as_a_formula(tmp_path):
    table = pa.table({"text": ["=1+1", "@x", " +a", "-5", "ok\rgo"], "p": [-0.5] * 5})
    write_tables(iter([table]), table, tmp_path / "a.csv")
    texts = [row.values["text"] for row in read_rows(tmp_path / "a.csv", Layout())]
    assert texts == ["'=1+1", "'@x", "' +a", "-5", "ok\ngo"]
    write_tables(iter([table]), table, tmp_path / "a.jsonl")
    assert json.loads((tmp_path / "a.jsonl").read_text().split("\n")[0])["text"] == "=1+1"


def workbook(**sheets):
    book, buffer = openpyxl.Workbook(), io.BytesIO()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(buffer)
    return buffer.getvalue()


def test_excel_finds_the_table_among_sheets_and_titles(tmp_path):
    rows = [["Export"], [], ["ID", "Tweet"], *CLEAN, [], [3, 123], [4, None], [5, "=1+1"]]
    content = workbook(notes=[["see the next sheet"]], data=rows)
    assert read(tmp_path / "a.xlsx", content) == [*CLEAN, ("3", "123"), ("4", ""), ("5", "=1+1")]
    two = workbook(may=[["text"], ["a"]], june=[["text"], ["b"]])
    with pytest.raises(LongtailError, match="sheets 'may', 'june' with --sheet"):
        read(tmp_path / "a.xlsx", two)
    assert read(tmp_path / "a.xlsx", two, sheet="June") == [("1", "b")]


def test_text_written_to_excel_stays_text(tmp_path):
    table = pa.table({"id": ["1231600000000000001"], "=text": ["=1+1"], "p": [0.5]})
    write_tables(iter([table]), table, tmp_path / "a.xlsx")
    sheet = openpyxl.load_workbook(tmp_path / "a.xlsx").active
    assert [cell.value for cell in sheet[2]] == ["1231600000000000001", "=1+1", 0.5]
    assert [cell.data_type for row in sheet for cell in row] == [*"sssss", "n"]


def test_a_zip_is_read_in_natural_order_without_its_notes(tmp_path):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name in ("x/10.txt", "x/9.txt", "x/README.txt", "__MACOSX/._9.txt"):
            archive.writestr(name, name)
    assert read(tmp_path / "a.zip", buffer.getvalue()) == [("1", "x/9.txt"), ("2", "x/10.txt")]


def test_a_json_list_is_a_table(tmp_path):
    content = json.dumps([{"id": tweet_id, "text": text} for tweet_id, text in CLEAN], indent=2)
    assert read(tmp_path / "a.json", content) == CLEAN


def test_a_line_break_and_a_comma_inside_quotes_are_no_stray_quotes(tmp_path):
    content = 'label,text\nhate,"go away\nidiots, all of you"\n'
    assert read(tmp_path / "a.csv", content) == [("1", "go away\nidiots, all of you")]


def test_an_accounts_export(tmp_path):
    content = json.dumps([{"tweet": {"id_str": i, "full_text": text}} for i, text in CLEAN])
    assert read(tmp_path / "tweets.json", content) == CLEAN
