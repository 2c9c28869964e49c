"""Building word vectors: from a transformer, from a file, or by training them."""

import re
import sys
import tempfile
from collections.abc import Collection, Iterable, Sequence, Set
from contextlib import redirect_stdout
from itertools import chain
from pathlib import Path

import numpy as np
import smart_open
from gensim.models import FastText, KeyedVectors, Word2Vec
from gensim.models.fasttext import load_facebook_vectors
from gensim.models.word2vec import LineSentence

from longtail.core.console import log
from longtail.core.errors import LongtailError, first_line
from longtail.core.hub import from_pretrained, pretrained_model
from longtail.core.paths import project_path
from longtail.text.markup import tokens
from longtail.text.profiles import normaliser
from longtail.text.profiles.segmenter import english
from longtail.text.vector_sources import (
    DownloadSource,
    FileSource,
    Source,
    TrainedSource,
    TransformerSource,
    VectorTable,
)

_FASTTEXT_MAGIC = (793712314).to_bytes(4, "little")
_HEADER = re.compile(r"\s*(\d+)[ \t]+(\d+)\s*")
_TEXT_ROW = re.compile(rb"\s*\S+[ \t]+[-+.\d][-+.,\deE \t]*(\r?\n|$)")
# Vectors from a transformer's input embeddings are scaled to this standard deviation, which is
# about that of GloVe's.
_EMBEDDING_STD = 0.4
# fastText's default of two million n-gram buckets takes 2.4 GB at a width of 300.
_FASTTEXT_BUCKETS = 200_000
# The PCA of input embeddings is fitted on this many common English words, not on the tweets.
_PCA_WORDS = 20_000


def build_vectors(
    source: Source,
    training: Sequence[str],
    pool: Iterable[str],
    *,
    profile: str,
    common_words: int,
    seed: int,
) -> VectorTable:
    """Vectors for the words of normalised `training` tweets and for `common_words` others.

    The raw tweets of `pool` are read only by sources that are trained here.
    """
    sentences = [tokens(text, profile) for text in training]
    seen = dict.fromkeys(word for sentence in sentences for word in sentence)
    if isinstance(source, TransformerSource):
        return _from_input_embeddings(
            source, seen | _common_english(profile, common_words), profile
        )

    wanted = seen | dict.fromkeys(word.lower() for word in seen)
    if isinstance(source, TrainedSource):
        unlabelled = (tokens(normaliser(profile)(text), profile) for text in pool)
        full = train_vectors(source, chain(unlabelled, sentences), seed).wv
    else:
        full = _read_vectors(_file_of(source), wanted, common_words)
    # Every format lists its words from the commonest down. fastText knows unlisted words too.
    known = [word for word in wanted if word in full]
    if not known:
        raise LongtailError(
            f"the {source.kind} vectors cover no word of the training set; use English vectors"
        )
    kept = full.vectors_for_all([*known, *full.index_to_key[:common_words]])
    if not np.isfinite(kept.vectors).all():
        raise LongtailError(f"the {source.kind} vectors hold NaN or infinity; use another file")
    return VectorTable(list(kept.index_to_key), kept.vectors)


def listed_words(
    source: TransformerSource | DownloadSource | FileSource, words: Set[str]
) -> set[str]:
    """Those of `words` that have an entry of their own, not one made of subwords or n-grams."""
    if not isinstance(source, TransformerSource):
        return set(words & _read_vectors(_file_of(source), words, 0).key_to_index.keys())
    return {word for word, pieces in _subword_ids(source, words).items() if len(pieces) == 1}


def _common_english(profile: str, count: int) -> dict[str, None]:
    normalise = normaliser(profile)
    return dict.fromkeys(
        token for word in english().commonest(count) for token in tokens(normalise(word), profile)
    )


def _from_input_embeddings(
    source: TransformerSource, words: Collection[str], profile: str
) -> VectorTable:
    """A word's vector is the mean of its subwords' input embeddings, centred and reduced by PCA."""
    from sklearn.decomposition import PCA
    from transformers import AutoModel

    model = pretrained_model(AutoModel, source.checkpoint, lambda m: m.get_input_embeddings())
    table = model.get_input_embeddings().weight.detach().float().numpy()

    def means(words: Collection[str]) -> dict[str, np.ndarray]:
        known = {word: table[row].mean(axis=0) for word, row in _subword_ids(source, words).items()}
        if not known:
            raise LongtailError(
                f"the tokenizer of {source.checkpoint} knows no English word; "
                "use another checkpoint"
            )
        return known

    common = np.stack(list(means(_common_english(profile, _PCA_WORDS)).values()))
    wanted = means(words)
    pca = PCA(min(source.width, *common.shape), svd_solver="covariance_eigh")
    if pca.n_components < source.width:
        log.warning(
            "The vectors of %s have a width of %d, because it cannot give the %d that "
            "embed.sources asks for.",
            source.checkpoint,
            pca.n_components,
            source.width,
        )
    scale = _EMBEDDING_STD / pca.fit_transform(common).std()
    reduced = pca.transform(np.stack(list(wanted.values()))) * scale
    return VectorTable(list(wanted), reduced.astype(np.float32))


def _subword_ids(source: TransformerSource, words: Collection[str]) -> dict[str, list[int]]:
    """The subword token IDs of each word, leaving out words that have an unknown token."""
    from transformers import AutoTokenizer

    if not words:
        return {}
    tokenizer = from_pretrained(AutoTokenizer, source.checkpoint)
    # Byte-level tokenizers split a word as they do in running text only if a space precedes it.
    pieces = tokenizer([f" {word}" for word in words], add_special_tokens=False)["input_ids"]
    pairs = zip(words, pieces, strict=True)
    return {word: row for word, row in pairs if row and tokenizer.unk_token_id not in row}


def train_vectors(source: TrainedSource, sentences: Iterable[list[str]], seed: int) -> Word2Vec:
    options = {
        "vector_size": source.width,
        "window": source.window,
        "min_count": source.min_count,
        "epochs": source.epochs,
        "sg": 1,
        "seed": seed,
        "workers": 1,  # more would make the result depend on thread timing
    }
    if source.kind == "word2vec":
        model = Word2Vec(**options)
    else:
        model = FastText(**options, bucket=_FASTTEXT_BUCKETS)
    # gensim reads the corpus once an epoch; on disk, a pool of any size is normalised just once.
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "corpus.txt"
        with path.open("w", encoding="utf-8") as stream:
            stream.writelines(" ".join(words) + "\n" for words in sentences)
        corpus = LineSentence(str(path))
        model.build_vocab(corpus)
        if not len(model.wv):
            raise LongtailError(
                f"no word occurs at least {source.min_count} times; lower min_count in the "
                f"{source.kind} source under embed.sources"
            )
        model.train(corpus, total_examples=model.corpus_count, epochs=source.epochs)
    return model


def _file_of(source: DownloadSource | FileSource) -> Path:
    if isinstance(source, FileSource):
        return project_path(str(source.path))

    import gensim.downloader

    name = source.name
    try:
        with redirect_stdout(sys.stderr):
            return Path(gensim.downloader.load(name, return_path=True))
    except Exception as error:  # gensim raises a bare Exception for a failed checksum
        raise LongtailError(
            f"cannot get {name!r} from gensim's downloader ({first_line(error)}); check the name "
            "and the connection, or use a source of kind file"
        ) from None


def _read_vectors(path: Path, wanted: Collection[str], common_words: int) -> KeyedVectors:
    """The file's vectors; of a text file, only its first `common_words` and those `wanted`."""
    try:
        with smart_open.open(path, "rb") as stream:
            first, second = stream.readline(64), stream.read(256)
        if first.startswith(_FASTTEXT_MAGIC):
            return load_facebook_vectors(str(path))
        if re.fullmatch(rb"\d+ \d+\n", first) and not _TEXT_ROW.match(second):
            return KeyedVectors.load_word2vec_format(path, binary=True, unicode_errors="replace")
        return _read_text(path, wanted, common_words)
    except (ValueError, EOFError, AssertionError, NotImplementedError) as error:
        raise LongtailError(
            f"{path}: {first_line(error)}; it must hold word2vec (text or binary), GloVe or "
            "fastText vectors, plain or compressed with gzip or bzip2"
        ) from None


def _read_text(path: Path, wanted: Collection[str], common_words: int) -> KeyedVectors:
    """gensim's own reader keeps every row, and fails on GloVe's words that hold spaces."""
    vectors: dict[str, np.ndarray] = {}
    with smart_open.open(path, encoding="utf-8-sig") as stream:
        lines = ((number, line) for number, line in enumerate(stream, start=1) if line.strip())
        first = next(lines, (0, ""))
        header = _HEADER.fullmatch(first[1])
        width = int(header[2]) if header else len(first[1].split()) - 1
        if width < 1:
            raise ValueError("it starts with neither a size nor a vector")
        rows = 0
        for rows, (number, line) in enumerate(lines if header else chain([first], lines), start=1):
            word, *values = line.replace("\t", " ").rstrip(" \r\n").rsplit(" ", width)
            if len(values) != width:
                raise ValueError(f"line {number} has {len(values)} numbers, not {width}")
            if word not in vectors and (rows <= common_words or word in wanted):
                try:
                    vectors[word] = np.array(values, np.float32)
                except ValueError as error:
                    raise ValueError(f"line {number}: {error}") from None
    if header and rows != int(header[1]):
        raise ValueError(f"its header announces {header[1]} vectors but holds {rows}")
    table = KeyedVectors(width)
    if vectors:
        table.add_vectors(list(vectors), list(vectors.values()))
    return table
