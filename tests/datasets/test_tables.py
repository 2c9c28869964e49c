import csv
import gzip
import io
import json
import re
import zipfile

import numpy as np
import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from backports import zstd
from hypothesis import assume, given
from hypothesis import strategies as st

from longtail.core.errors import LongtailError
from longtail.datasets.hydration.lookup import read_ids
from longtail.datasets.tables import reader
from longtail.datasets.tables.files import Layout
from longtail.datasets.tables.reader import read_rows, read_tweets
from longtail.datasets.tables.writer import write_tables
from longtail.datasets.user_files import read_labelled
from longtail.models.heads import Sigmoid, Softmax
from longtail.models.model import prediction_rows
from tests.building import assert_one_line_error, python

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


def cells(path, content, *wanted, **columns):
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    rows = read_rows(path, Layout(columns), wanted=wanted)
    return [tuple(row.values[role] for role in ("text", *wanted)) for row in rows]


def long_window_zstd(text):
    """As `zstd --long=31` writes a stream, whose size it does not know beforehand."""
    compressor = zstd.ZstdCompressor(options={zstd.CompressionParameter.window_log: 31})
    return compressor.compress(text.encode()) + compressor.flush()


def test_every_frame_of_a_zstd_file_with_the_longest_window_is_read(tmp_path):
    frames = [long_window_zstd(json.dumps({"id": i, "body": text}) + "\n") for i, text in CLEAN]
    assert read(tmp_path / "RC_2020-01.zst", b"".join(frames)) == CLEAN


@pytest.mark.parametrize("content", [long_window_zstd("hello\n" * 99)[:-3], b"hello there"])
def test_a_damaged_zstd_file_is_refused(content, tmp_path):
    with pytest.raises(LongtailError, match=r"a\.zst"):
        read(tmp_path / "a.zst", content)


CLASS_LABEL = {"_type": "ClassLabel", "names": ["hate", "fine"]}


def hugging_face_file(labels, feature, writer=pq.ParquetWriter):
    metadata = {"huggingface": json.dumps({"info": {"features": {"label": feature}}})}
    table = pa.table({"text": ["a"] * len(labels), "label": labels}, metadata=metadata)
    buffer = io.BytesIO()
    with writer(buffer, table.schema) as stream:
        stream.write_table(table)
    return buffer.getvalue()


@pytest.mark.parametrize(
    ("name", "writer"),
    [("a.parquet", pq.ParquetWriter), ("a.arrow", pa.ipc.new_stream), ("a.arrow", pa.ipc.new_file)],
)
def test_numbered_classes_get_the_names_that_the_file_states(name, writer, tmp_path):
    content = hugging_face_file([1, 0, -1, None], CLASS_LABEL, writer)
    labels = [label for _, label in cells(tmp_path / name, content, "label")]
    assert labels == ["fine", "hate", "", ""]


@pytest.mark.parametrize(
    ("label", "feature", "named"),
    [
        ([1, 0], {"_type": "List", "feature": CLASS_LABEL}, ["fine", "hate"]),
        ([{"vote": 0, "by": 1}], [{"vote": CLASS_LABEL}], [{"vote": "hate", "by": 1}]),
        (
            {"vote": [1]},
            {"_type": "Sequence", "feature": {"vote": CLASS_LABEL}},
            {"vote": ["fine"]},
        ),
    ],
)
def test_classes_inside_lists_get_their_names(label, feature, named, tmp_path):
    content = hugging_face_file([label], feature)
    assert cells(tmp_path / "a.parquet", content, "label") == [("a", json.dumps(named))]


@pytest.mark.parametrize("quoting", [csv.QUOTE_ALL, csv.QUOTE_MINIMAL])
def test_rows_may_all_lack_their_last_empty_cells(quoting, tmp_path):
    rows = [("two\nlines", "hate"), ("well, yes", "none"), ("rain", "none")]
    buffer = io.StringIO()
    header = ("In", "Out", "Approve", "Reject")
    csv.writer(buffer, quoting=quoting).writerows([header, *rows, ("sun", "none", "x")])
    found = cells(tmp_path / "a.csv", buffer.getvalue(), "label", text="In", label="Out")
    assert found == [*rows, ("sun", "none")]


@pytest.mark.parametrize(
    "content",
    ["label,text,note\n0,cut\nshort,a\n1,whole,b\n", "id,text,label\n1,cut\nshort,0\n"],
)
def test_a_row_that_a_line_break_has_cut_is_not_padded(content, tmp_path):
    with pytest.raises(LongtailError, match="line 2 has 2 cells where the header has 3"):
        read(tmp_path / "a.csv", content)


@pytest.mark.parametrize("number", ["2,00", "1,500", "1,5", "3,99."])
@pytest.mark.parametrize("order", [1, -1])
def test_a_comma_in_a_number_is_no_sign_of_stray_quotes(number, order, tmp_path):
    text = "\n".join([f"rolls now cost {number}", "and that is a lot"][::order])
    rows = [("text", "label"), ("rain again", "0"), (text, "1")]
    buffer = io.StringIO()
    csv.writer(buffer).writerows(row[::order] for row in rows)
    assert cells(tmp_path / "a.csv", buffer.getvalue(), "label") == rows[1:]


@pytest.mark.parametrize("line_end", ["\r", "\n", "\r\n"])
@pytest.mark.parametrize("first_id", [101, 10**18 + 1])
def test_a_table_without_a_header_may_start_with_a_cell_of_two_lines(line_end, first_id, tmp_path):
    lines = [f'{first_id + number},"hate\nnone",hate,post {number}' for number in range(3)]
    content = line_end.join(lines)
    found = cells(tmp_path / "a.csv", content, "label", text="column_4", label="column_3")
    assert found == [(f"post {number}", "hate") for number in range(3)]


PIECES = ["see ", {"type": "bold", "text": "this"}, " now"]
MESSAGES = [
    {"id": 11, "type": "message", "text": PIECES, "entities": PIECES[1:2]},
    {"id": 12, "type": "message", "text": [{"type": "link", "text": "a.org"}]},
    {"id": 13, "type": "message", "text": "plain"},
]


@pytest.mark.parametrize(
    ("export", "path"),
    [
        ({"id": 1, "messages": MESSAGES}, "messages.text"),
        ({"about": "", "chats": {"list": [{"messages": MESSAGES}]}}, "chats.list.messages.text"),
    ],
)
def test_a_text_in_styled_pieces_is_one_post(export, path, tmp_path):
    found = cells(tmp_path / "a.json", json.dumps(export, indent=1), "id", text=path)
    assert found == [("see this now", "11"), ("a.org", "12"), ("plain", "13")]


def test_a_kept_text_is_joined_from_its_pieces(tmp_path):
    (tmp_path / "a.json").write_text(json.dumps(MESSAGES))
    (table,) = read_tweets([tmp_path / "a.json"], Layout(), 9, keep_columns=True)
    assert table["kept"][0]["text"].as_py() == "see this now"


def test_the_path_to_a_texts_pieces_is_not_offered(tmp_path):
    with pytest.raises(LongtailError) as caught:
        read(tmp_path / "a.json", json.dumps({"id": 1, "messages": MESSAGES}))
    assert re.findall(r"'([\w.]+\.text)'", str(caught.value)) == ["messages.text"]


def test_a_list_of_posts_is_not_joined_into_one(tmp_path):
    with pytest.raises(LongtailError, match="holds a list or object"):
        read(tmp_path / "a.json", json.dumps({"id": 1, "comments": MESSAGES[2:]}))


@pytest.mark.parametrize(
    "content",
    [
        "0\n{}\n{}\n",
        "3\n{}\n{}\n",
        ",0\n0,{}\n1,{}\n",
        "0,1\n{},hate\n{},none\n",
        '"user_id","status_id"\n"x11","x{}"\n"x12","x{}"\n',
        "X1\nx{}\nx{}\n",
    ],
)
def test_ids_as_pandas_or_r_saves_them(content, tmp_path):
    ids = [1231600000000000001, 1231600000000000003]
    (tmp_path / "a.csv").write_text(content.format(*ids))
    assert read_ids([tmp_path / "a.csv"], Layout()).tolist() == ids


def labels_of(path, **columns):
    return [tweet.label for tweet in read_labelled([path], Layout(columns))[0].tweets]


def predicted(source, target, classes, keep_columns=True, head=Softmax):
    """Write what `longtail predict` does, for a model that always gives its first class."""
    model = head(classes=classes, hate_classes=classes[:1], thresholds=[0.5, 0.5])
    (tweets,) = read_tweets([source], Layout(), 9, keep_columns)
    rows = prediction_rows(model, tweets, np.tile([0.75, 0.25], (len(tweets), 1)))
    write_tables(iter([rows]), rows, target)
    return target


@pytest.mark.parametrize("suffix", [".csv", ".jsonl", ".parquet", ".xlsx"])
@pytest.mark.parametrize("column", ["label", "Label", "class", "category"])
def test_the_true_labels_are_read_from_beside_the_predictions(column, suffix, tmp_path):
    (tmp_path / "in.csv").write_text(f"text,{column}\na,none\nb,hate\n")
    scored = predicted(tmp_path / "in.csv", tmp_path / f"out{suffix}", ["hate", "none"])
    assert labels_of(scored) == ["none", "hate"]


@pytest.mark.parametrize("classes", [["hate", "none"], ["OFF", "NOT"], ["hate", "fine"]])
def test_the_true_labels_are_found_after_two_models_have_scored_them(classes, tmp_path):
    (tmp_path / "in.csv").write_text("text,label\na,none\nb,hate\n")
    once = predicted(tmp_path / "in.csv", tmp_path / "once.csv", ["hate", "none"])
    assert labels_of(predicted(once, tmp_path / "twice.csv", classes)) == ["none", "hate"]


def test_a_multi_label_models_labels_are_not_taken_for_the_true_ones(tmp_path):
    (tmp_path / "in.csv").write_text("text,labels\na,none\nb,slur\n")
    scored = predicted(tmp_path / "in.csv", tmp_path / "out.csv", ["threat", "slur"], head=Sigmoid)
    assert labels_of(scored) == ["none", "slur"]


@pytest.mark.parametrize("keep_columns", [True, False])
def test_predictions_alone_are_refused_as_labels(keep_columns, tmp_path):
    (tmp_path / "in.csv").write_text("id,text\n1231600000000000001,a\n")
    predicted(tmp_path / "in.csv", tmp_path / "out.csv", ["hate", "none"], keep_columns)
    with pytest.raises(LongtailError, match=r"out\.csv.*model's predictions.*--label-column"):
        read_labelled([tmp_path], Layout())


def test_predictions_with_one_probability_left_are_refused_as_labels(tmp_path):
    (tmp_path / "a.csv").write_text("label,p_hate,text\nhate,0.9,a\nnone,0.1,b\n")
    with pytest.raises(LongtailError, match=r"model's predictions.*--label-column"):
        labels_of(tmp_path / "a.csv")


def test_predictions_are_recognised_in_any_order_of_columns(tmp_path):
    (tmp_path / "a.csv").write_text("p_hate,p_none,label,text,input_label\n0.9,0.1,hate,a,none\n")
    assert labels_of(tmp_path / "a.csv") == ["none"]


def test_predictions_are_the_labels_if_the_user_names_them(tmp_path):
    (tmp_path / "a.csv").write_text("label,p_hate,p_none,text,input_label\nhate,0.9,0.1,a,none\n")
    assert labels_of(tmp_path / "a.csv", label="label") == ["hate"]


def test_other_columns_that_start_with_p_are_no_sign_of_predictions(tmp_path):
    (tmp_path / "a.csv").write_text("text,label,p_id,p_date\na,hate,1,2020-01-01\n")
    assert labels_of(tmp_path / "a.csv") == ["hate"]


def test_a_labelled_file_in_which_no_row_has_text_is_refused(tmp_path):
    (tmp_path / "a.csv").write_text("id,text,label\n1,,hate\n2, ,none\n")
    with pytest.raises(LongtailError, match=r"a\.csv: no row has text in 'text'"):
        labels_of(tmp_path / "a.csv")


def test_blank_texts_beside_tweet_ids_await_hydration(tmp_path):
    (tmp_path / "a.csv").write_text("id,text,label\n1231600000000000001,,hate\n")
    assert labels_of(tmp_path / "a.csv") == ["hate"]


def test_labelled_files_that_are_too_long_together_are_refused_unread(tmp_path):
    for name in ("a.csv.gz", "b.csv.gz"):
        (tmp_path / name).write_bytes(gzip.compress(b"no header\n" * 5_000_001, 1))
    with pytest.raises(LongtailError, match=r"b\.csv\.gz.*limit of 10,000,000 lines or 4 GB"):
        read_labelled([tmp_path], Layout())


@pytest.mark.parametrize("limit", ["MAX_LABELLED_ROWS", "MAX_LABELLED_BYTES"])
@pytest.mark.parametrize("name", ["a.parquet", "a.xlsx", "a.csv"])
def test_the_limits_on_labelled_input_hold_in_every_format(name, limit, tmp_path, monkeypatch):
    table = pa.table({"text": ["a", "b", "c"], "label": ["hate"] * 3})
    write_tables(iter([table]), table, tmp_path / name)
    monkeypatch.setattr(reader, limit, 2)
    with pytest.raises(LongtailError, match="over its limit"):
        labels_of(tmp_path / name)


def test_running_out_of_memory_ends_in_one_line():
    result = python(
        "-c",
        "from longtail.core.console import reporting_errors\n"
        "with reporting_errors(): bytearray(2**62)",
    )
    assert_one_line_error(result, "out of memory")
