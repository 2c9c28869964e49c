"""The checksums of the files that scoring reads from a model folder."""

from collections.abc import Mapping
from pathlib import Path

from longtail.runtime.errors import LongtailError
from longtail.runtime.fingerprints import sha256

# What scoring reads besides the description. A tokenizer's files have many names, but these stems.
_SCORING_FILES = (
    *("*.safetensors", "*.safetensors.index.json", "config.json", "words.json", "ngrams.json"),
    *("word_statistics.json.gz", "tokenizer*", "*vocab*", "merges.txt", "*.model", "*.codes"),
    *("added_tokens.json", "special_tokens_map.json", "dict.txt", "*.spm", "*.tokenizer"),
    *("emoji.json", "normalizer.json", "byte_maps.json", "word_shape.json"),
    "word_pronunciation.json",
)


def file_checksums(folder: Path) -> dict[str, str]:
    """The SHA-256 of each file that scoring reads, in the order of their names."""
    try:
        # Not `glob`, which finds nothing in a folder that it may not list.
        files = [file for file in sorted(folder.iterdir()) if any(map(file.match, _SCORING_FILES))]
        return {file.name: sha256(file) for file in files if file.is_file() and file.name[0] != "."}
    except OSError as error:
        raise unreadable_error(folder, error) from None


def verify_checksums(folder: Path, stored: Mapping[str, str]) -> None:
    """Refuse a folder whose files are unreadable, or are not the ones that were saved.

    Even with none `stored`, every file is read, since safetensors calls an unreadable file missing.
    """
    found = file_checksums(folder)
    for name, checksum in stored.items():
        if name not in found:
            raise LongtailError(f"{folder / name} is missing; copy the model again")
        if found[name] != checksum:
            raise LongtailError(
                f"{folder / name} is damaged: its checksum has changed; copy the model again, or "
                "if you edited the file, remove it from the checksums in longtail.json"
            )


def unreadable_error(folder: Path, error: OSError) -> LongtailError:
    remedy = "copy the model again"
    if isinstance(error, PermissionError):
        remedy = f"have its owner let this user read it, as with `chmod -R a+rX {folder}`"
    return LongtailError(f"{error.filename or folder} is unreadable ({error.strerror}); {remedy}")
