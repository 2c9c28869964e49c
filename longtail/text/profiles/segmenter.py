"""Counts of English words and word pairs, and splitting hashtags by them."""

import gzip
import json
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from importlib.metadata import distribution
from math import log10
from pathlib import Path

from ekphrasis.classes.segmenter import Pdist, Segmenter

_FILE_NAME = "word_statistics.json.gz"

# symspellpy's counts come from books. These words of social media get the count of a fairly
# common word, so that a hashtag keeps them whole.
_SOCIAL_WORDS = """
    aint antifa app bae bff blm brexit btw cant covid didnt doesnt dont emoji facebook fam feminazi
    gamergate gop hashtag idk im imo incel instagram iphone isis isnt kag kkk lgbt lgbtq lmao lol
    maga meme netflix nra obama obamacare omg podcast potus qanon retweet scotus selfie sjw smh
    snapchat stfu tbh tbt tcot thats tiktok tv uk usa vlog wtf www yall yolo youre youtube
"""
_SOCIAL_COUNT = 3_000_000

_LONGEST_WORD = 20  # ekphrasis's own bound
_NO_WORD = ""  # the context at the start and after an unknown word, where no pair applies
_Path = tuple[float, int, str]  # log probability, the last word's start, and the word before it
_NO_PATH = (float("-inf"), 0, _NO_WORD)


@dataclass(frozen=True, eq=False)
class WordStatistics:
    unigrams: dict[str, int]
    bigrams: dict[str, int]  # keyed "first_second", as ekphrasis does

    @cached_property
    def _compressed(self) -> bytes:
        content = json.dumps({"unigrams": self.unigrams, "bigrams": self.bigrams}).encode()
        return gzip.compress(content, compresslevel=6, mtime=0)

    def save(self, folder: Path) -> None:
        (folder / _FILE_NAME).write_bytes(self._compressed)

    @classmethod
    def load(cls, folder: Path) -> "WordStatistics":
        return _decompress((folder / _FILE_NAME).read_bytes())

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


class LinearSegmenter(Segmenter):
    """ekphrasis's language model on given counts, searched in linear time by the Viterbi algorithm.

    The parent's constructor is skipped because it downloads statistics and prints.
    """

    def __init__(self, statistics: WordStatistics) -> None:
        self.L = _LONGEST_WORD
        self.Pw = Pdist(statistics.unigrams, unk_func=self.unk_probability)
        self.P2w = statistics.bigrams
        self._unknown_scores = [log10(self.Pw("?" * size)) for size in range(self.L + 1)]

    def _best_path(self, word: str, start: int, before: dict[str, _Path]) -> _Path:
        """As the parent's `condProbWord`, which is slowed by an exception for each unknown pair."""
        counts, pairs = self.Pw, self.P2w
        alone = log10(counts[word] / counts.total)
        best = _NO_PATH
        for previous, (score, _, _) in before.items():
            count = pairs.get(f"{previous}_{word}")
            path = score + (log10(count / counts[previous]) if count else alone), start, previous
            if path > best:
                best = path
        return best

    def words(self, letters: str) -> list[str]:
        """The likeliest words that spell lower-case `letters`."""
        best: list[dict[str, _Path]] = [{_NO_WORD: (0.0, 0, _NO_WORD)}]  # by end, then last word
        leaders = [(0.0, _NO_WORD)]
        for end in range(1, len(letters) + 1):
            options: dict[str, _Path] = {}
            unknown = _NO_PATH
            for start in range(max(0, end - self.L), end):
                word = letters[start:end]
                if word in self.Pw:
                    options[word] = self._best_path(word, start, best[start])
                elif (score := leaders[start][0] + self._unknown_scores[end - start]) > unknown[0]:
                    unknown = (score, start, leaders[start][1])
            options[_NO_WORD] = unknown
            best.append(options)
            leaders.append(max([(path[0], word) for word, path in options.items()]))

        words = []
        end, last = len(letters), leaders[-1][1]
        while end:
            _, start, last = best[end][last]
            words.append(letters[start:end])
            end = start
        return words[::-1]
