"""Any Hugging Face encoder, fine-tuned with its own classification head."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self

import numpy as np
import torch
from pydantic import Field, NonNegativeInt
from torch import Tensor, nn

from longtail.hub import from_pretrained, pretrained_model
from longtail.nets.parts import cpu_training, deberta, first_token
from longtail.nets.parts.encoded import Encoded
from longtail.nets.parts.network import Network, NetworkSettings
from longtail.nets.parts.tokenizer_files import has_lost_merges, save_tokenizer
from longtail.nets.parts.word_cache import WordCache
from longtail.runtime.chunks import chunks
from longtail.runtime.console import log
from longtail.runtime.errors import LongtailError, first_line
from longtail.text.vector_table import VectorTable

# Characters. A tokenizer holds on to the tokens that it cuts off, until its call returns.
_TOKENISED_AT_ONCE = 1_000_000


class ModelSettings(NetworkSettings):
    checkpoint: str = Field(min_length=1)
    max_tokens: int = Field(ge=4)
    frozen_layers: NonNegativeInt | None

    def checkpoints(self) -> list[str]:
        return [self.checkpoint]


class Net(Network):
    def __init__(
        self, settings: ModelSettings, source: str, *, trained: bool = False, **options: Any
    ) -> None:
        """`source` must hold the encoder's weights and, if it is `trained`, the head's too."""
        from transformers import AutoModelForSequenceClassification, AutoTokenizer

        super().__init__()
        self.model = pretrained_model(
            AutoModelForSequenceClassification,
            source,
            lambda model: model if trained else model.base_model,
            dtype=torch.float32,
            **options,
        )
        deberta.mask_in_fp32(self.model)
        self.tokenizer = from_pretrained(AutoTokenizer, source)
        if len(self.tokenizer) <= len(self.tokenizer.all_special_ids):
            raise LongtailError(f"{source} has no tokenizer files; save the tokenizer beside it")
        if has_lost_merges(self.tokenizer):
            problem = (
                f"{source} was saved with a bpe.codes that splits every word into letters; "
                "replace that file with the one from the original checkpoint"
            )
            if not trained:
                raise LongtailError(problem)
            log.warning("warning: %s", problem)  # a model of release 0.1.0, which must still open
        positions = getattr(self.model.config, "max_position_embeddings", settings.max_tokens)
        limit = self.tokenizer.model_max_length
        limit = min(positions, limit) if positions > 0 else limit  # XLNet states -1, for no limit
        if settings.max_tokens > limit:
            raise LongtailError(
                f"model.bert.max_tokens: got {settings.max_tokens}; {source} reads at most {limit}"
            )
        # Saved with the tokenizer, so that `transformers` truncates where training did.
        self.tokenizer.model_max_length = settings.max_tokens
        if settings.frozen_layers is not None:
            self._freeze(settings.frozen_layers)
        self._ignores_padding = first_token.applies_to(self.model) or self._try_padding(source)

    @torch.no_grad()
    def _try_padding(self, source: str) -> bool:
        """Whether padding leaves the results alone. In ConvBERT, FNet and XLNet it does not."""
        tokens = torch.tensor(self.tokenizer(["you are", "you are"])["input_ids"])
        padded = nn.functional.pad(tokens, (0, 9), value=self.tokenizer.pad_token_id or 0)
        mask = nn.functional.pad(torch.ones_like(tokens), (0, 9))
        try:
            alone = self.model(input_ids=tokens, output_hidden_states=True)
            among = self.model(input_ids=padded, attention_mask=mask, output_hidden_states=True)
        except (ValueError, RuntimeError, IndexError) as error:
            raise LongtailError(
                f"{source} cannot score a batch of texts ({first_line(error)}); choose an encoder "
                "such as BERT"
            ) from None
        pairs = [(alone.logits, among.logits)]
        if states := alone.get("hidden_states"):  # a new head is too small to show every change
            pairs.append((states[-1], among.hidden_states[-1][:, : states[-1].shape[1]]))
        return all(torch.allclose(*pair, atol=1e-4) for pair in pairs)

    def _freeze(self, count: int) -> None:
        """Freeze the embeddings and the lowest layers, so that no gradient goes through them."""
        encoder = self.model.base_model
        getattr(encoder, "embeddings", encoder.get_input_embeddings()).requires_grad_(False)
        depth = self.model.config.num_hidden_layers
        for module in encoder.modules():
            if isinstance(module, nn.ModuleList) and len(module) == depth:
                module[: min(count, depth - 1)].requires_grad_(False)
                return

    @classmethod
    def create(
        cls, settings: ModelSettings, classes: Sequence[str], vectors: Mapping[str, VectorTable]
    ) -> Self:
        net = cls(
            settings,
            settings.checkpoint,
            id2label=dict(enumerate(classes)),
            label2id={name: number for number, name in enumerate(classes)},
            problem_type="single_label_classification",
            ignore_mismatched_sizes=True,  # the checkpoint may have a head for other classes
        )
        with TemporaryDirectory() as scratch:  # so that a failure comes before the training
            save_tokenizer(net.tokenizer, Path(scratch))
        return net

    @classmethod
    def load(cls, settings: ModelSettings, classes: Sequence[str], folder: Path) -> Self:
        return cls(settings, str(folder.resolve()), trained=True)

    def change_classes(self, classes: Sequence[str], shares: Tensor) -> None:
        super().change_classes(classes, shares)
        self.model.config.id2label = dict(enumerate(classes))
        self.model.config.label2id = {name: number for number, name in enumerate(classes)}

    def save(self, folder: Path) -> None:
        self.model.save_pretrained(folder)
        save_tokenizer(self.tokenizer, folder)

    def encode(self, normalised: Sequence[str]) -> list[list[int]]:
        texts, rows = list(normalised), []
        for part in chunks(map(len, texts), len(texts), _TOKENISED_AT_ONCE):
            rows += self._tokenise(texts[part])
        return rows

    @cached_property
    def _word_cache(self) -> WordCache | None:
        return WordCache.of(self.tokenizer)

    def _tokenise(self, texts: list[str]) -> list[list[int]]:
        if self._word_cache and all(map(self._word_cache.applies_to, texts)):
            return self._word_cache.encode(texts, self.tokenizer.model_max_length)
        unwanted = {"return_attention_mask": False, "return_token_type_ids": False}
        return self.tokenizer(texts, truncation=True, **unwanted)["input_ids"]

    def filled(self, encoded: Encoded) -> np.ndarray:
        return encoded.lengths >= self.tokenizer.model_max_length

    def forward(self, tokens: Tensor, mask: Tensor) -> Tensor:
        # RoBERTa and similar models compute position IDs by looking for their own padding token.
        tokens = tokens.masked_fill(~mask, self.tokenizer.pad_token_id or 0)
        if first_token.applies_to(self.model):
            on_cpu = self.training and tokens.device.type == "cpu"
            return (cpu_training if on_cpu else first_token).logits(self.model, tokens, mask)
        if self._ignores_padding:
            return self.model(input_ids=tokens, attention_mask=mask.long()).logits
        lengths, order = mask.sum(dim=1).sort(stable=True)
        distinct, counts = lengths.unique_consecutive(return_counts=True)
        groups = zip(distinct.tolist(), order.split(counts.tolist()), strict=True)
        logits = [self.model(input_ids=tokens[rows, :length]).logits for length, rows in groups]
        return torch.cat(logits)[order.argsort()]
