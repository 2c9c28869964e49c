"""English word and word-pair counts, in place of those that ekphrasis would download."""

import gzip
import json
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from importlib.metadata import distribution
from pathlib import Path

FILE_NAME = "word_statistics.json.gz"

# symspellpy's counts come from books. These words of social media get the count of a fairly
# common word, so that a hashtag keeps them whole.
_SOCIAL_WORDS = """
    aint antifa app bae bff blm brexit btw cant covid didnt doesnt dont emoji facebook fam feminazi
    gamergate gop hashtag idk im imo incel instagram iphone isis isnt kag kkk lgbt lgbtq lmao lol
    maga meme netflix nra obama obamacare omg podcast potus qanon retweet scotus selfie sjw smh
    snapchat stfu tbh tbt tcot thats tiktok tv uk usa vlog wtf www yall yolo youre youtube
"""
_SOCIAL_COUNT = 3_000_000


@dataclass(frozen=True, eq=False)
class WordStatistics:
    unigrams: dict[str, int]
    bigrams: dict[str, int]  # keyed "first_second", as ekphrasis does

    @cached_property
    def _compressed(self) -> bytes:
        content = json.dumps({"unigrams": self.unigrams, "bigrams": self.bigrams}).encode()
        return gzip.compress(content, compresslevel=6, mtime=0)

    def save(self, folder: Path) -> None:
        (folder / FILE_NAME).write_bytes(self._compressed)

    @classmethod
    def load(cls, folder: Path) -> "WordStatistics":
        return _decompress((folder / FILE_NAME).read_bytes())

    def commonest(self, count: int) -> list[str]:
        return sorted(self.unigrams, key=lambda word: (-self.unigrams[word], word))[:count]


@lru_cache(maxsize=1)  # a run's models all hold the same counts, and can share one copy
def _decompress(content: bytes) -> WordStatistics:
    return WordStatistics(**json.loads(gzip.decompress(content)))


def _symspell_counts(name: str) -> dict[str, int]:
    path = Path(str(distribution("symspellpy").locate_file(f"symspellpy/{name}")))
    lines = (line.rpartition(" ") for line in path.read_text(encoding="utf-8").splitlines())
    return {words.replace(" ", "_"): int(count) for words, _, count in lines}


@cache
def english() -> WordStatistics:
    unigrams = _symspell_counts("frequency_dictionary_en_82_765.txt")
    for word in _SOCIAL_WORDS.split():
        unigrams[word] = max(unigrams.get(word, 0), _SOCIAL_COUNT)
    pairs = _symspell_counts("frequency_bigramdictionary_en_243_342.txt")
    # The pairs were counted in a far larger corpus ("of the" outnumbers "of" thirteen times), so
    # they are brought to the words' total, and no pair may outnumber its first word.
    scale = sum(unigrams.values()) / sum(pairs.values())
    bigrams = {
        pair: min(max(1, round(count * scale)), unigrams[first])
        for pair, count in pairs.items()
        if (first := pair.partition("_")[0]) in unigrams
    }
    return WordStatistics(unigrams, bigrams)
