"""Tokenised tweets, and an encoder's tokeniser. Neither needs torch or transformers."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from longtail.core.errors import first_line
from longtail.core.files import read_json
from longtail.core.shards import chunks

if TYPE_CHECKING:
    from torch import Tensor

_MOST_WORDS, _MOST_CHARACTERS = 2**19, 2**23  # about 150 MB; the word cache then starts afresh
_AT_ONCE = 256  # texts; few enough that their words die before the garbage collector sees them
# Characters. A tokenizer holds on to the tokens that it cuts off, until its call returns.
_TOKENISED_AT_ONCE = 1_000_000


def ranges(starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """The indices of several runs, end to end: starts 7, 2 and lengths 2, 1 give 7, 8, 2."""
    return np.arange(lengths.sum()) + np.repeat(starts - (np.cumsum(lengths) - lengths), lengths)


@dataclass(frozen=True)
class Encoded:
    tokens: np.ndarray  # every tweet's tokens, end to end
    lengths: np.ndarray
    starts: np.ndarray

    @classmethod
    def from_flat(cls, tokens: np.ndarray, lengths: np.ndarray) -> Self:
        return cls(tokens, lengths, np.cumsum(lengths) - lengths)

    @classmethod
    def of(cls, tweets: Sequence[Sequence[int]]) -> Self:
        lengths = np.fromiter(map(len, tweets), np.int64)
        return cls.from_flat(np.fromiter(chain.from_iterable(tweets), np.int32), lengths)

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        tokens = np.concatenate([part.tokens for part in parts])
        return cls.from_flat(tokens, np.concatenate([part.lengths for part in parts]))

    def take(self, rows: np.ndarray) -> Self:
        lengths = self.lengths[rows]
        return self.from_flat(self.tokens[ranges(self.starts[rows], lengths)], lengths)

    def padded(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Tokens and mask, both (len(rows), the longest of them)."""
        steps = np.arange(self.lengths[rows].max())
        mask = steps < self.lengths[rows, None]
        tokens = np.zeros(mask.shape, np.int64)
        tokens[mask] = self.tokens[(self.starts[rows, None] + steps)[mask]]
        return tokens, mask

    def pad(self, rows: np.ndarray) -> tuple["Tensor", "Tensor"]:
        """`padded`, for torch."""
        import torch

        tokens, mask = self.padded(rows)
        return torch.from_numpy(tokens), torch.from_numpy(mask)

    def sorted_batches(self, token_budget: int, *, tight: bool = False) -> list[np.ndarray]:
        """All rows, longest first, in batches of at most `token_budget` padded tokens.

        With `tight`, a batch that is at least an eighth full ends before any row that is over 10%
        shorter than its longest.
        """
        order = np.argsort(-self.lengths, kind="stable")
        negated = -self.lengths[order]
        batches, start = [], 0
        while start < len(order):
            longest = int(-negated[start])
            size = max(1, token_budget // longest)
            if tight:
                alike = int(np.searchsorted(negated, -longest * 9 // 10, side="right")) - start
                size = min(size, max(alike, size // 8))
            batches.append(order[start : start + size])
            start += size
        return batches


def in_parts(texts: Sequence[str], most: int | None = None) -> Iterator[list[str]]:
    """The texts, in lists that a tokenizer can take in bounded memory."""
    for part in chunks(map(len, texts), most or len(texts), _TOKENISED_AT_ONCE):
        yield list(texts[part])


class Tokeniser:
    """Gives the tokens that transformers does, with the library `tokenizers` alone.

    Tweets repeat their words, so it is several times as fast to tokenise each distinct word once.
    That is done only for tokenizers that never look across a space: BERT's WordPiece, and RoBERTa's
    byte-level BPE.
    """

    def __init__(self, definition: str, max_tokens: int) -> None:
        """`definition` is the content of a tokenizer.json."""
        from tokenizers import Tokenizer

        self.max_tokens = max_tokens
        try:
            self._backend = backend = Tokenizer.from_str(definition)
        except Exception as error:  # it raises no narrower kind
            raise ValueError(f"tokenizer.json: {first_line(error)}") from None
        backend.no_padding()
        backend.enable_truncation(max_tokens)
        normaliser, splitter = (
            json.loads(part.__getstate__()) if part else {"type": None}
            for part in (backend.normalizer, backend.pre_tokenizer)
        )
        kinds = normaliser["type"], splitter["type"]
        self._keeps_spaces = kinds == (None, "ByteLevel") and splitter["use_regex"]
        added = backend.get_added_tokens_decoder().values()
        self._by_word = (
            self._keeps_spaces or kinds == ("BertNormalizer", "BertPreTokenizer")
        ) and not any(token.rstrip or " " in token.content for token in added)
        self._known: dict[str, tuple[int, ...]] = {}
        self._characters = 0

    @classmethod
    def of(cls, tokenizer: Any) -> Self | None:
        """The same as a tokenizer of transformers, or None if it might give other tokens."""
        if not hasattr(tokenizer, "backend_tokenizer") or not _is_plain(vars(tokenizer)):
            return None
        return cls(tokenizer.backend_tokenizer.to_str(), tokenizer.model_max_length)

    @classmethod
    def load(cls, folder: Path, max_tokens: int) -> Self | None:
        """The one that transformers saved in `folder`, or None if it might give other tokens."""
        definition, options = folder / "tokenizer.json", folder / "tokenizer_config.json"
        stored = read_json(options) if options.exists() else {}
        # Before version 5, which names the backend, the options could overrule the definition.
        if (
            stored.get("backend") != "tokenizers"
            or not _is_plain(stored)
            or not definition.exists()
        ):
            return None
        return cls(definition.read_text(encoding="utf-8"), max_tokens)

    def same_as(self, other: Self) -> bool:
        first, second = (json.loads(each._backend.to_str()) for each in (self, other))
        return first | {"decoder": None} == second | {"decoder": None}

    def encode(self, texts: Sequence[str]) -> list[list[int]]:
        rows = []
        for part in in_parts(texts, _AT_ONCE):
            if self._by_word and all(map(self._splits_at_spaces, part)):
                rows += self._encode_words(part)
            else:
                rows += [encoding.ids for encoding in self._backend.encode_batch_fast(part)]
        return rows

    def _splits_at_spaces(self, text: str) -> bool:
        """Byte-level BPE reads a run of white space as a whole. Normalised texts have none."""
        return not self._keeps_spaces or text == " ".join(text.split())

    @cached_property
    def _special_tokens(self) -> tuple[list[int], list[int]]:
        """Those before a text, and those after it."""
        probe = self._backend.encode("a")
        word = [place for place, added in enumerate(probe.special_tokens_mask) if not added]
        return probe.ids[: word[0]], probe.ids[word[-1] + 1 :]

    def _encode_words(self, texts: Sequence[str]) -> list[list[int]]:
        posts = list(map(self._words, texts))
        known = self._known  # another thread may replace it, but never removes a word from it
        new = list(set(chain.from_iterable(posts)).difference(known))
        encodings = self._backend.encode_batch_fast(new, add_special_tokens=False)
        known.update(zip(new, (tuple(encoding.ids) for encoding in encodings), strict=True))
        self._characters += sum(map(len, new))
        if len(known) > _MOST_WORDS or self._characters > _MOST_CHARACTERS:
            self._known, self._characters = {}, 0
        before, after = self._special_tokens
        room, look_up = self.max_tokens - len(before) - len(after), known.__getitem__
        return [
            [*before, *list(chain.from_iterable(map(look_up, words)))[:room], *after]
            for words in posts
        ]

    def _words(self, text: str) -> list[str]:
        words = text.split(" ")
        return [words[0], *(f" {word}" for word in words[1:])] if self._keeps_spaces else words


def _is_plain(options: Mapping[str, Any]) -> bool:
    """Whether transformers adds no behaviour of its own to a tokenizer with these options."""
    return options.get("truncation_side") != "left" and not options.get("split_special_tokens")
