"""Splitting run-together words, as in hashtags."""

from math import log10

from ekphrasis.classes.segmenter import Pdist, Segmenter

from longtail.text.normalising.word_statistics import WordStatistics

_LONGEST_WORD = 20  # ekphrasis's own bound
_NO_WORD = ""  # the context at the start and after an unknown word, where no pair applies
_Path = tuple[float, int, str]  # log probability, the last word's start, and the word before it
_NO_PATH = (float("-inf"), 0, _NO_WORD)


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
