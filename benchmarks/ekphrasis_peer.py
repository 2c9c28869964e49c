"""Time the `long_tail` profile against stock ekphrasis, on one core and on distinct real tweets.

    python -m benchmarks.ekphrasis_peer data/pool

Both start with empty caches and see each tweet once. The time to load word counts is left out of
both. ekphrasis gets the profile's word counts and the options that do the same jobs, but for
lemmatising, which it lacks and which longtail's time includes. Run it on an idle machine.
"""

import argparse
import json
import sys
import time
from collections.abc import Callable
from contextlib import redirect_stdout
from pathlib import Path
from unittest.mock import patch

import simplemma
from ekphrasis.classes.preprocessor import TextPreProcessor
from ekphrasis.classes.tokenizer import SocialTokenizer
from ekphrasis.dicts.emoticons import emoticons

from benchmarks.tweets import distinct_texts
from longtail.text.profiles import normaliser
from longtail.text.profiles.segmenter import english


def stock() -> Callable[[str], object]:
    def counts(corpus: str, size: int) -> dict[str, int]:  # in place of its download
        return english().unigrams if size == 1 else english().bigrams

    with (
        patch("ekphrasis.classes.segmenter.read_stats", counts),
        patch("ekphrasis.classes.spellcorrect.read_stats", counts),
        redirect_stdout(sys.stderr),
    ):
        return TextPreProcessor(
            omit=["url", "user"],
            normalize=["url", "user"],
            annotate={"elongated", "repeated"},  # without which it leaves both as they are
            remove_tags=True,
            unpack_hashtags=True,
            unpack_contractions=True,
            spell_correct_elong=True,
            tokenizer=SocialTokenizer(lowercase=True).tokenize,
            dicts=[emoticons],
        ).pre_process_doc


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tweets", type=Path, nargs="+", help="files or folders of tweets")
    texts = distinct_texts(parser.parse_args().tweets)
    simplemma.lemmatize("loads", lang="en")
    rates = {}
    for name, normalise in {"ekphrasis": stock(), "longtail": normaliser("long_tail")}.items():
        start = time.perf_counter()
        for text in texts:
            normalise(text)
        rates[name] = len(texts) / (time.perf_counter() - start)
    result = {
        "tweets": len(texts),
        **{f"{name}_per_second": round(rate) for name, rate in rates.items()},
        "speed_up": round(rates["longtail"] / rates["ekphrasis"], 2),
    }
    print(json.dumps(result, indent=2))


if __name__ == "__main__":
    main()
