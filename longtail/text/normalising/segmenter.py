"""Splitting run-together words, as in hashtags."""

from math import log10

from ekphrasis.classes.segmenter import Pdist, Segmenter

from longtail.text.normalising.word_statistics import WordStatistics

_LONGEST_WORD = 20  # ekphrasis's own bound
_NO_WORD = ""  # the context at the start and after an unknown word, where no pair applies


class LinearSegmenter(Segmenter):
    """ekphrasis's language model on given counts, searched in linear time without recursion.

    The parent's constructor is skipped because it downloads statistics and prints.
    """

    def __init__(self, statistics: WordStatistics) -> None:
        self.L = _LONGEST_WORD
        self.Pw = Pdist(statistics.unigrams, unk_func=self.unk_probability)
        self.P2w = statistics.bigrams
        self._unknown_scores = [log10(self.Pw("?" * size)) for size in range(self.L + 1)]

    def words(self, letters: str) -> list[str]:
        """The likeliest words that spell lower-case `letters`."""
        # best[end][last word] = (log probability, the last word's start, the word before it)
        best: list[dict[str, tuple[float, int, str]]] = [{_NO_WORD: (0.0, 0, _NO_WORD)}]
        leaders = [(0.0, _NO_WORD)]
        for end in range(1, len(letters) + 1):
            options: dict[str, tuple[float, int, str]] = {}
            unknown = (float("-inf"), 0, _NO_WORD)
            for start in range(max(0, end - self.L), end):
                word = letters[start:end]
                if word in self.Pw:
                    options[word] = max(
                        (score + log10(self.condProbWord(word, before)), start, before)
                        for before, (score, _, _) in best[start].items()
                    )
                elif (score := leaders[start][0] + self._unknown_scores[end - start]) > unknown[0]:
                    unknown = (score, start, leaders[start][1])
            options[_NO_WORD] = unknown
            best.append(options)
            leaders.append(max((score, word) for word, (score, _, _) in options.items()))

        words = []
        end, last = len(letters), leaders[-1][1]
        while end:
            _, start, last = best[end][last]
            words.append(letters[start:end])
            end = start
        return words[::-1]
