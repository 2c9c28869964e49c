"""Tokenising each distinct word once. Tweets repeat their words, so this is several times as fast.

It gives the tokenizer's own tokens, and so is used only for tokenizers that never look across a
space: BERT's WordPiece, and RoBERTa's byte-level BPE.
"""

import json
from collections.abc import Sequence
from itertools import chain
from typing import Any, Self

_MOST_WORDS, _MOST_CHARACTERS = 2**19, 2**23  # about 150 MB; the cache then starts afresh
_AT_ONCE = 256  # texts; few enough that their words die before the garbage collector sees them


class WordCache:
    def __init__(self, tokenizer: Any, *, keeps_spaces: bool) -> None:
        # A copy, since transformers changes its own one's truncation and padding with each call.
        backend = tokenizer.backend_tokenizer
        self._backend = type(backend).from_str(backend.to_str())
        self._backend.no_truncation()
        self._backend.no_padding()
        self._keeps_spaces = keeps_spaces
        self._known: dict[str, tuple[int, ...]] = {}
        self._characters = 0
        probe = self._backend.encode("a")
        own = [place for place, added in enumerate(probe.special_tokens_mask) if not added]
        self._before, self._after = probe.ids[: own[0]], probe.ids[own[-1] + 1 :]

    @classmethod
    def of(cls, tokenizer: Any) -> Self | None:
        """A cache for a tokenizer of transformers, or None if it might give other tokens."""
        backend = getattr(tokenizer, "backend_tokenizer", None)
        if backend is None or tokenizer.truncation_side != "right":
            return None
        added = tokenizer.added_tokens_decoder.values()
        if tokenizer.split_special_tokens or any(t.rstrip or " " in t.content for t in added):
            return None
        normaliser, splitter = (
            json.loads(part.__getstate__()) if part else {"type": None}
            for part in (backend.normalizer, backend.pre_tokenizer)
        )
        if (normaliser["type"], splitter["type"]) == ("BertNormalizer", "BertPreTokenizer"):
            return cls(tokenizer, keeps_spaces=False)
        if (normaliser["type"], splitter["type"]) == (None, "ByteLevel") and splitter["use_regex"]:
            return cls(tokenizer, keeps_spaces=True)
        return None

    def applies_to(self, text: str) -> bool:
        """Byte-level BPE reads a run of white space as a whole. Normalised texts have none."""
        return not self._keeps_spaces or text == " ".join(text.split())

    def encode(self, texts: Sequence[str], max_tokens: int) -> list[list[int]]:
        parts = (texts[start : start + _AT_ONCE] for start in range(0, len(texts), _AT_ONCE))
        return [tokens for part in parts for tokens in self._encode(part, max_tokens)]

    def _encode(self, texts: Sequence[str], max_tokens: int) -> list[list[int]]:
        posts = list(map(self._words, texts))
        known = self._known  # another thread may replace it, but never removes a word from it
        new = list(set(chain.from_iterable(posts)).difference(known))
        found = self._backend.encode_batch_fast(new, add_special_tokens=False)
        known.update(zip(new, (tuple(encoding.ids) for encoding in found), strict=True))
        self._characters += sum(map(len, new))
        if len(known) > _MOST_WORDS or self._characters > _MOST_CHARACTERS:
            self._known, self._characters = {}, 0
        room, look_up = max_tokens - len(self._before) - len(self._after), known.__getitem__
        return [
            [*self._before, *list(chain.from_iterable(map(look_up, words)))[:room], *self._after]
            for words in posts
        ]

    def _words(self, text: str) -> list[str]:
        words = text.split(" ")
        return [words[0], *(f" {word}" for word in words[1:])] if self._keeps_spaces else words
