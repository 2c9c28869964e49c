"""Look one set's words up in every vector source, and count those that each lacks."""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from longtail.core.files import atomic_folder, write_json
from longtail.core.params import Params
from longtail.core.splits import Splits
from longtail.text.markup import HASHTAG, tokens, unescape
from longtail.text.profiles import normaliser
from longtail.text.vectors import listed_words
from stages.stage import run
from studies.pretrain import pretrained_source, table_for


def coverage(
    raw: Sequence[str],
    normalised: Sequence[str],
    profile: str,
    listed_among: Callable[[set[str]], set[str]],
) -> dict[str, int]:
    """Counts of distinct words, running words and distinct hashtags, and of those covered.

    Words are made of letters. Before normalising, a hashtag is covered if it is listed, with or
    without its mark; after, if every word that it becomes is.
    """
    words = Counter(word for text in normalised for word in tokens(text, profile) if word.isalpha())
    tags = {tag for text in raw for tag in HASHTAG.findall(unescape(text))}
    parts = {tag: tokens(normaliser(profile)(tag), profile) for tag in tags}
    asked = {*words, *tags, *(tag[1:] for tag in tags), *(w for row in parts.values() for w in row)}
    listed = listed_among(asked | set(map(str.lower, asked)))

    def known(word: str) -> bool:
        return word in listed or word.lower() in listed

    missing = [count for word, count in words.items() if not known(word)]
    return {
        "words": len(words),
        "words_missing": len(missing),
        "tokens": words.total(),
        "tokens_missing": sum(missing),
        "hashtags": len(tags),
        "hashtags_before": sum(known(tag) or known(tag[1:]) for tag in tags),
        "hashtags_after": sum(bool(row) and all(map(known, row)) for row in parts.values()),
    }


def main(params: Params, out: Path, name: str) -> None:
    profile = params.get("study.profile", str)
    tweets = Splits.load(out / f"data/sets/{name}/data/normalised").training
    raw, normalised = tweets["text"].to_pylist(), tweets[profile].to_pylist()
    counts = {}
    with atomic_folder(out / "data/vectors" / name) as folder:
        for source in params.get("embed.sources", dict):
            readied = out / "data/pretrained" / source
            table_for(readied, normalised, common_words=0).save(folder / source)
            listed = partial(listed_words, pretrained_source(readied))
            counts[source] = coverage(raw, normalised, profile, listed)
        write_json(folder / "coverage.json", counts)


if __name__ == "__main__":
    run(main, "name")
