"""HybridCNN (Park and Fung 2017): a word CNN beside a character CNN, max-pooled and joined."""

import string
from collections.abc import Sequence
from typing import Any

import torch
from pydantic import Field, PositiveInt
from torch import Tensor, nn

from longtail.models.layers import Convolution, WordNetwork, WordSettings
from longtail.text.vector_sources import VectorTable

# Seventy one-hot characters, as in the paper: these, and one for any other.
_ALPHABET = string.ascii_lowercase + string.digits + string.punctuation + " "
_NUMBERS = {character: number for number, character in enumerate(_ALPHABET, start=1)}
_OTHER = len(_ALPHABET) + 1


class ModelSettings(WordSettings):
    windows: list[PositiveInt] = Field(min_length=1)  # kernel sizes over words
    character_windows: list[PositiveInt]  # kernel sizes over characters
    max_characters: PositiveInt
    filters: PositiveInt
    dropout: float = Field(ge=0, lt=1)


class Net(WordNetwork):
    word_branches: Any
    character_branches: Any

    def __init__(self, settings: ModelSettings, class_count: int, vectors: VectorTable) -> None:
        super().__init__(settings, class_count, vectors)
        self.word_branches, self.character_branches = (
            nn.ModuleList(Convolution("O" * size, width, settings.filters) for size in sizes)
            for sizes, width in (
                (settings.windows, vectors.width),
                (settings.character_windows, _OTHER),
            )
        )
        self.dropout = nn.Dropout(settings.dropout)
        branches = len(settings.windows) + len(settings.character_windows)
        self.classifier = nn.Linear(branches * settings.filters, class_count)

    def encode(self, normalised: Sequence[str]) -> list[list[int]]:
        """A tweet's words, followed by its characters as negative numbers."""
        tweets = super().encode(normalised)
        if self.character_branches:
            for numbers, text in zip(tweets, normalised, strict=True):
                read = " ".join(self.words_read(text)).lower()[: self.settings.max_characters]
                numbers += [-_NUMBERS.get(character, _OTHER) for character in read or " "]
        return tweets

    def forward(self, tokens: Tensor, mask: Tensor) -> Tensor:
        words, real = _left_align(tokens, mask & (tokens >= 0), self.settings.max_tokens)
        vectors = self.embed(words)  # (batch, words, width)
        features = [branch(vectors, real) for branch in self.word_branches]
        if self.character_branches:
            characters, real = _left_align(-tokens, tokens < 0, self.settings.max_characters)
            features += [
                branch.over_one_hot(characters, real) for branch in self.character_branches
            ]
        joined = torch.cat([part.max(dim=1).values for part in features], dim=1)
        return self.classifier(self.dropout(joined))


def _left_align(tokens: Tensor, chosen: Tensor, limit: int) -> tuple[Tensor, Tensor]:
    """Each row's run of chosen tokens, moved to the front and padded with 0, and its mask."""
    counts = chosen.sum(dim=1, keepdim=True)
    # Asking a GPU for the longest run would wait for all its queued work.
    longest: Any = counts.max() if tokens.is_cpu else min(limit, tokens.shape[1])
    steps = torch.arange(longest, device=tokens.device)
    positions = (chosen.byte().argmax(dim=1, keepdim=True) + steps).clamp(max=tokens.shape[1] - 1)
    return tokens.gather(1, positions) * (steps < counts), steps < counts
