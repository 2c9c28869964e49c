"""Keeping fitted TF-IDF vectorisers in a model folder, without pickle."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated

import numpy as np
from pydantic import AfterValidator, PositiveInt
from safetensors.numpy import load_file, save_file
from sklearn.feature_extraction.text import TfidfVectorizer

from longtail.runtime.outputs import read_json, write_json


def _rising(sizes: tuple[int, int]) -> tuple[int, int]:
    if sizes[0] > sizes[1]:
        raise ValueError("write each n-gram range as [shortest, longest]")
    return sizes


NgramRange = Annotated[tuple[PositiveInt, PositiveInt], AfterValidator(_rising)]


def save_with_ngrams(
    folder: Path, features: Mapping[str, TfidfVectorizer], **arrays: np.ndarray
) -> None:
    arrays |= {kind: part.idf_ for kind, part in features.items()}
    contiguous = {name: np.ascontiguousarray(array) for name, array in arrays.items()}
    save_file(contiguous, folder / "model.safetensors")
    ngrams = {kind: list(part.get_feature_names_out()) for kind, part in features.items()}
    write_json(folder / "ngrams.json", ngrams)


def load_ngrams(folder: Path, features: Mapping[str, TfidfVectorizer]) -> dict[str, np.ndarray]:
    """Put what was fitted back into `features`, and give the saved arrays."""
    arrays = load_file(folder / "model.safetensors")
    ngrams = read_json(folder / "ngrams.json")
    for kind, part in features.items():
        part.set_params(vocabulary=ngrams[kind])
        part.idf_ = arrays[kind]
    return arrays
