"""Time each profile on 100,000-character texts built to be slow. Fails if any takes 8 s.

python benchmarks/normalising.py
"""

import random
import string
import time
from collections.abc import Sequence

from longtail.text.markup import MAX_CHARACTERS
from longtail.text.profiles import PROFILES, normaliser

LENGTH = MAX_CHARACTERS
TARGET_SECONDS = 8


def hard_texts() -> dict[str, str]:
    chance = random.Random(0)

    def run(parts: Sequence[str], size: int = LENGTH) -> str:
        return "".join(chance.choices(parts, k=size))

    def spaced(prefix: str, parts: Sequence[str], size: int) -> str:
        return " ".join(prefix + run(parts, size) for _ in range(LENGTH // size))

    stretched = [letter * 3 for letter in string.ascii_lowercase]
    texts = {
        "digits": run(string.digits),
        "digits and points": run("1234567890."),
        "digits of other scripts": run("٠١٢٣٤٥٦٧٨٩"),
        "one hashtag": "#" + run("etaoins"),
        "long hashtags": spaced("#", "etaoins", 130),
        "short hashtags": spaced("#", string.ascii_lowercase, 8),
        "one stretched word": run(stretched),
        "stretched words": spaced("", stretched, 5),
        "unknown words": spaced("", string.ascii_lowercase, 5),
        "one word": run(string.ascii_lowercase),
        "brackets": run("()[]{}<>|/\\"),
        "emoticon parts": run("():;-=*^_oO8D"),
        "censored": run("a*"),
        "apostrophes": run(["n't", "'ll", "a"]),
        "joined emoji": run(["👨", "👩", "\u200d", "1", "#", "\ufe0f"]),
        "digits beside an emoji": "😀" + run(string.digits),
        "combining marks": "a" + "\u0301" * (LENGTH // 2) + "\u0316" * (LENGTH // 2),
        "entities": run(["&", "amp;", "#", "9"]),
        "mentions": run(["@a", " ", "@"]),
        "separated letters": "a." * (LENGTH // 2 - 1) + "ab",
        "separators": run([*"._-* ", "a", "1"]),
        "hash signs": run(["#", "#", "aB"]),
        "codes": spaced("seat ", "f4g1", 3),
        "flags": run("🇺🇸🇬🇧"),
        "spaces after markup": "RT (😀" + " " * LENGTH,
        "escapes": run(["\\", "n", "u2019", "â€", "‚Ä"]),
        "links": run(["http", "://", "www.", " "]),
    }
    return {name: text[:LENGTH] for name, text in texts.items()}


def main() -> None:
    slowest = 0.0
    for profile in PROFILES:
        normalise = normaliser(profile)
        normalise("load the dictionaries 😀")
        seconds = {}
        for name, text in hard_texts().items():
            start = time.perf_counter()
            normalise(text)
            seconds[name] = time.perf_counter() - start
        worst = max(seconds, key=seconds.__getitem__)
        print(f"{profile}: slowest of {len(seconds)} texts {seconds[worst]:.2f} s ({worst})")
        slowest = max(slowest, seconds[worst])
    raise SystemExit(slowest >= TARGET_SECONDS)


if __name__ == "__main__":
    main()
