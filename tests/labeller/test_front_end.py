"""The quick ways to read and tokenise tweets, against the plain ones."""

import math

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from transformers import BertTokenizer, RobertaTokenizer, XLMRobertaTokenizer

import longtail
from longtail.datasets.tables import formats
from longtail.datasets.tables.files import Layout
from longtail.datasets.tables.reader import read_tweets
from longtail.models import tokens
from longtail.models.tokens import Tokeniser
from longtail.text.markup import MAX_CHARACTERS
from tests.building import sample_rows

PIECES = ["idiot", "You're", "'s", "a", "é", "\u0301", "世界", "😂", "!!", "#tag", "12", "\x00"]
PIECES += [" "] * 6 + ["\t", "\u00a0", "\u200b", "[SEP]", "[MASK]", "<mask>", "</s>", "x" * 120]
posts = st.lists(st.lists(st.sampled_from(PIECES), max_size=20).map("".join), min_size=1)


@pytest.fixture(scope="module", params=[BertTokenizer, RobertaTokenizer])
def tokenizer(request):
    texts = [row["text"] for row in sample_rows()]
    return request.param().train_new_from_iterator(texts, 600, show_progress=False)


@given(texts=posts, limit=st.integers(4, 40))
def test_cached_words_give_the_tokenizers_own_tokens(tokenizer, texts, limit):
    tokenizer.model_max_length = limit
    tokeniser = Tokeniser.of(tokenizer)
    for each in (texts, [" ".join(text.split()) for text in texts]):
        expected = tokenizer(each, truncation=True)["input_ids"]
        assert tokeniser.encode(each) == tokeniser.encode(each) == expected
    assert tokeniser._known


def test_the_cache_stays_bounded(tokenizer, monkeypatch):
    monkeypatch.setattr(tokens, "_MOST_WORDS", 100)
    tokenizer.model_max_length = 128
    tokeniser, texts = Tokeniser.of(tokenizer), [f"word{number} a" for number in range(1000)]
    assert tokeniser.encode(texts) == tokenizer(texts)["input_ids"]
    assert len(tokeniser._known) <= 100


def test_a_tokenizer_that_may_look_across_a_space_is_not_cached(tmp_path):
    phrase = BertTokenizer()
    phrase.add_tokens(["two words"])
    for tokenizer in (phrase, XLMRobertaTokenizer()):
        tokenizer.save_pretrained(tmp_path)
        tokeniser = Tokeniser.load(tmp_path, 128)
        assert tokeniser.encode(["two words"]) == tokenizer(["two words"])["input_ids"]
        assert not tokeniser._known


@pytest.mark.parametrize("option", [{"truncation_side": "left"}, {"split_special_tokens": True}])
def test_a_tokenizer_with_options_of_its_own_is_left_to_transformers(option, tmp_path):
    BertTokenizer(**option).save_pretrained(tmp_path)
    assert Tokeniser.load(tmp_path, 128) is Tokeniser.of(BertTokenizer(**option)) is None


cells = st.none() | st.text(" \t\n\x1c\x85\u2003\u200baé😂", max_size=8)
id_columns = st.sampled_from([None, pa.int64(), pa.uint8(), pa.large_string(), pa.float64()])


@settings(max_examples=40)
@given(
    files=st.lists(st.tuples(st.lists(cells, max_size=12), id_columns), min_size=1, max_size=3),
    size=st.integers(1, 9),
    characters=st.sampled_from([1, 10, math.inf]),
)
def test_parquet_by_column_gives_the_row_readers_tables(files, size, characters, tmp_path_factory):
    folder = tmp_path_factory.mktemp("parquet")
    for number, (texts, kind) in enumerate(files):
        columns = {"Tweet": pa.array(texts, pa.string()), "other": [1] * len(texts)}
        if kind:
            ids = [None if row == 3 else row + 20 for row in range(len(texts))]
            columns["tweet_id"] = pa.array(ids, pa.int64()).cast(kind)
        pq.write_table(pa.table(columns), folder / f"{number}.parquet")
    by_row = read_tweets([folder], Layout(), size, keep_columns=True, characters=characters)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(formats, "_BATCH_ROWS", 5)
        by_column = list(read_tweets([folder], Layout(), size, characters=characters))
    assert by_column == [table.select(["id", "text"]) for table in by_row]


@pytest.mark.parametrize(
    ("cell", "message"),
    [(b"caf\xe9", "UTF.?8"), (b"x" * (MAX_CHARACTERS + 1), "row 2 has a text over the limit")],
    ids=["not utf-8", "too long"],
)
def test_a_bad_cell_in_parquet_is_refused(cell, message, tmp_path):
    texts = pa.array([b"fine", cell]).view(pa.string())
    pq.write_table(pa.table({"text": texts}), tmp_path / "in.parquet")
    with pytest.raises(longtail.LongtailError, match=rf"in\.parquet.*{message}"):
        list(read_tweets([tmp_path / "in.parquet"], Layout(), 10))
