"""Cutting a list of texts into chunks whose memory is bounded, however long the texts are."""

from collections.abc import Iterable, Iterator


def chunks(lengths: Iterable[int], rows: int, characters: int) -> Iterator[slice]:
    """Consecutive slices, each of which ends once it has `rows` texts or `characters` in all."""
    start = end = size = 0
    for end, length in enumerate(lengths, start=1):
        size += length
        if end - start == rows or size >= characters:
            yield slice(start, end)
            start, size = end, 0
    if end > start:
        yield slice(start, end)
