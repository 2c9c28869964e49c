import gzip

import gensim.downloader
import numpy as np
import pytest
from gensim.models import FastText, KeyedVectors
from gensim.models.fasttext import save_facebook_model
from safetensors.numpy import load_file

from longtail.core.errors import LongtailError
from longtail.text.vector_sources import (
    DownloadSource,
    FileSource,
    TrainedSource,
    TransformerSource,
)
from longtail.text.vectors import build_vectors

WORDS = ["the", "of", "rare", "cat"]
MATRIX = np.arange(12, dtype=np.float32).reshape(4, 3) / 4 - 1


def build(source, training=("Cat sat",), pool=(), common_words=2, seed=0):
    options = {"profile": "light", "common_words": common_words, "seed": seed}
    table = build_vectors(source, training, pool, **options)
    assert table.matrix.dtype == np.float32
    vectors = KeyedVectors(table.width)
    vectors.add_vectors(table.words, table.matrix)
    return vectors


def from_file(path):
    return build(FileSource(kind="file", path=str(path)))


def save(path, **options):
    vectors = KeyedVectors(3)
    vectors.add_vectors(WORDS, MATRIX)
    vectors.save_word2vec_format(str(path), **options)
    return path


@pytest.mark.parametrize("name", ["vectors", "vectors.gz"])
@pytest.mark.parametrize("options", [{}, {"binary": True}, {"write_header": False}])
def test_files_keep_the_training_words_and_the_commonest(name, options, tmp_path):
    vectors = from_file(save(tmp_path / name, **options))
    assert sorted(vectors.index_to_key) == ["cat", "of", "the"]
    np.testing.assert_array_equal(vectors[["the", "cat"]], MATRIX[[0, 3]])


def test_glove_words_may_hold_spaces(tmp_path):
    path = tmp_path / "glove.txt.gz"
    path.write_bytes(gzip.compress("the 1 2\r\n. . . 3 4\r\n\x85 0 0\r\n\r\ncat 5 6 \r\n".encode()))
    assert from_file(path)[[". . .", "cat"]].tolist() == [[3, 4], [5, 6]]


def test_a_fasttext_model_gives_vectors_for_words_it_never_saw(tmp_path):
    model = FastText([WORDS] * 5, vector_size=4, min_count=1, bucket=100, workers=1)
    save_facebook_model(model, str(tmp_path / "model.bin"))
    np.testing.assert_allclose(from_file(tmp_path / "model.bin")["sat"], model.wv["sat"], atol=1e-6)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("cat 1 2\ndog 1\n", "line 2 has 1 numbers, not 2"),
        ("cat 1,5 2,5\n", "line 1"),
        ("3 2\ncat 1 2\n", "announces 3 vectors but holds 1"),
        ("", "neither a size nor a vector"),
        ("chat 1 2\n", "cover no word"),
        ("cat nan 2\n", "NaN"),
    ],
)
def test_bad_files_are_refused(content, message, tmp_path):
    (tmp_path / "v.txt").write_text(content)
    with pytest.raises(LongtailError, match=message):
        from_file(tmp_path / "v.txt")


def test_a_downloader_name(tmp_path, monkeypatch, capsys):
    def load(name, return_path):
        print("progress")
        return str(save(tmp_path / f"{name}.gz")) if name == "tiny" else int(name)

    monkeypatch.setattr(gensim.downloader, "load", load)
    np.testing.assert_array_equal(
        build(DownloadSource(kind="download", name="tiny"))["cat"], MATRIX[3]
    )
    assert capsys.readouterr().out == ""
    with pytest.raises(LongtailError, match="cannot get 'other' from gensim's downloader"):
        build(DownloadSource(kind="download", name="other"))


@pytest.mark.parametrize("kind", ["word2vec", "fasttext"])
def test_trained_vectors_are_repeatable_and_know_the_pools_words(kind):
    source = TrainedSource(kind=kind, width=8, window=2, min_count=2, epochs=2)
    first, again, other = (
        build(source, ["cat sat"] * 5, ["@a zebra ran"] * 5, 10, seed) for seed in (0, 0, 1)
    )
    assert sorted(first.index_to_key) == ["@USER", "cat", "ran", "sat", "zebra"]
    assert np.array_equal(first.vectors, again.vectors)
    assert not np.array_equal(first.vectors, other.vectors)


@pytest.mark.slow
def test_an_input_table_keeps_the_geometry_of_mean_pieces(checkpoint, caplog):
    from transformers import AutoTokenizer

    source = TransformerSource(kind="transformer", checkpoint=str(checkpoint), width=300)
    vectors = build(source, ["idiots clown 你"], common_words=500)
    assert "a width of 32, because it cannot give the 300" in caplog.text
    assert "the" in vectors
    assert "你" not in vectors
    table = load_file(checkpoint / "model.safetensors")["embeddings.word_embeddings.weight"]
    row = AutoTokenizer.from_pretrained(checkpoint).get_vocab()
    idiots, clown, the = (
        (table[row["idiot"]] + table[row["##s"]]) / 2,
        *table[[row["clown"], row["the"]]],
    )

    def ratio(a, b, c):
        return np.linalg.norm(a - b) / np.linalg.norm(b - c)

    ours = ratio(*vectors[["idiots", "clown", "the"]])
    assert ours == pytest.approx(ratio(idiots, clown, the), rel=1e-3)
