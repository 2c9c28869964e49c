"""The `raw` profile, for a classifier that was trained elsewhere on text as it was written."""


def normalise(text: str) -> str:
    return text.encode(errors="replace").decode()  # half of an emoji would crash a tokenizer
