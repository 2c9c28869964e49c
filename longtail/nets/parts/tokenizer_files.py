"""Saving a Hugging Face tokenizer so that it gives the same tokens when it is loaded again."""

import shutil
from pathlib import Path
from typing import Any

from longtail.hub import from_pretrained
from longtail.runtime.errors import LongtailError

_TEXTS = ["@USER You're SUCH an  idiot!!! 😂 #Weekend HTTPURL", "Ça va? Привет, 世界 1,234", ""]
_WORDS_CHECKED = 1000


def save_tokenizer(tokenizer: Any, folder: Path) -> None:
    tokenizer.save_pretrained(folder)
    if _encodes_alike(tokenizer, folder):
        return
    # transformers writes BERTweet's merges without the counts that its own reader expects.
    for argument, name in tokenizer.vocab_files_names.items():
        if (original := getattr(tokenizer, argument, None)) and Path(original).is_file():
            shutil.copyfile(original, folder / name)
    if not _encodes_alike(tokenizer, folder):
        raise LongtailError(
            f"the tokenizer of {tokenizer.name_or_path} gives other tokens once it is saved; "
            "choose another checkpoint, or another version of transformers"
        )


def _encodes_alike(tokenizer: Any, folder: Path) -> bool:
    from transformers import AutoTokenizer

    saved = from_pretrained(AutoTokenizer, str(folder.resolve()))
    numbers = range(0, len(tokenizer), max(1, len(tokenizer) // _WORDS_CHECKED))
    texts = [*_TEXTS, *(tokenizer.decode([number]) for number in numbers)]
    before, after = (each(texts, truncation=True)["input_ids"] for each in (tokenizer, saved))
    return before == after


def has_lost_merges(tokenizer: Any) -> bool:
    """Whether it was read from a `bpe.codes` without counts, so that each pair lost a half."""
    merges = getattr(tokenizer, "bpe_ranks", {})
    return bool(merges) and all(len(merge) < 2 for merge in merges)
