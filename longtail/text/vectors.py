"""Building gensim `KeyedVectors` from any source, cut down to the words that a model keeps."""

import sys
import tempfile
from collections.abc import Collection, Iterable, Sequence, Set
from contextlib import redirect_stdout
from itertools import chain
from pathlib import Path

import numpy as np
from gensim.models import FastText, KeyedVectors, Word2Vec
from gensim.models.word2vec import LineSentence

from longtail.hub import from_pretrained, pretrained_model
from longtail.runtime.console import log
from longtail.runtime.errors import LongtailError, first_line
from longtail.runtime.locations import project_path
from longtail.text.normalising.profiles import normaliser
from longtail.text.normalising.word_statistics import english
from longtail.text.vector_files import read_vectors
from longtail.text.vector_sources import (
    DownloadSource,
    FileSource,
    Source,
    TrainedSource,
    TransformerSource,
)
from longtail.text.words import tokens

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
) -> KeyedVectors:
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
        full = read_vectors(_file_of(source), wanted, common_words)
    # Every format lists its words from the commonest down. fastText knows unlisted words too.
    known = [word for word in wanted if word in full]
    if not known:
        raise LongtailError(
            f"the {source.kind} vectors cover no word of the training set; use English vectors"
        )
    kept = full.vectors_for_all([*known, *full.index_to_key[:common_words]])
    if not np.isfinite(kept.vectors).all():
        raise LongtailError(f"the {source.kind} vectors hold NaN or infinity; use another file")
    return kept


def listed_words(
    source: TransformerSource | DownloadSource | FileSource, words: Set[str]
) -> set[str]:
    """Those of `words` that have an entry of their own, not one made of subwords or n-grams."""
    if not isinstance(source, TransformerSource):
        return set(words & read_vectors(_file_of(source), words, 0).key_to_index.keys())
    return {word for word, pieces in _subword_ids(source, words).items() if len(pieces) == 1}


def _common_english(profile: str, count: int) -> dict[str, None]:
    normalise = normaliser(profile)
    return dict.fromkeys(
        token for word in english().commonest(count) for token in tokens(normalise(word), profile)
    )


def _from_input_embeddings(
    source: TransformerSource, words: Collection[str], profile: str
) -> KeyedVectors:
    """A word's vector is the mean of its subwords' input embeddings, centred and reduced by PCA."""
    from sklearn.decomposition import PCA
    from transformers import AutoModel

    model = pretrained_model(AutoModel, source.checkpoint, lambda m: m.get_input_embeddings())
    table = model.get_input_embeddings().weight.detach().float().numpy()

    def means(words: Collection[str]) -> dict[str, np.ndarray]:
        found = {word: table[row].mean(axis=0) for word, row in _subword_ids(source, words).items()}
        if not found:
            raise LongtailError(
                f"the tokenizer of {source.checkpoint} knows no English word; "
                "use another checkpoint"
            )
        return found

    common, own = np.stack(list(means(_common_english(profile, _PCA_WORDS)).values())), means(words)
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
    vectors = KeyedVectors(pca.n_components)
    vectors.add_vectors(list(own), pca.transform(np.stack(list(own.values()))) * scale)
    return vectors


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
