"""Any Hugging Face encoder, fine-tuned with its own classification head."""

import shutil
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor, nn

from longtail.core.console import log
from longtail.core.errors import LongtailError, first_line
from longtail.core.hub import from_pretrained, pretrained_model
from longtail.models.network import Network
from longtail.models.registry import EncoderSettings
from longtail.models.runtimes import cpu_forward, fast_bert
from longtail.models.tokens import Encoded, Tokeniser, in_parts
from longtail.text.vector_sources import VectorTable

# What a saved tokenizer is checked on.
_TEXTS = ["@USER You're SUCH an  idiot!!! 😂 #Weekend HTTPURL", "Ça va? Привет, 世界 1,234", ""]
_WORDS_CHECKED = 1000


class Net(Network):
    def __init__(
        self, settings: EncoderSettings, source: str, *, trained: bool = False, **options: Any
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
        _mask_in_fp32(self.model)
        self.tokenizer = from_pretrained(AutoTokenizer, source)
        if len(self.tokenizer) <= len(self.tokenizer.all_special_ids):
            raise LongtailError(f"{source} has no tokenizer files; save the tokenizer beside it")
        if _has_lost_merges(self.tokenizer):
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
        self._ignores_padding = fast_bert.applies_to(self.model) or self._try_padding(source)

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
        cls, settings: EncoderSettings, classes: Sequence[str], vectors: Mapping[str, VectorTable]
    ) -> Self:
        net = cls(
            settings,
            settings.checkpoint,
            id2label=dict(enumerate(classes)),
            label2id={name: number for number, name in enumerate(classes)},
            problem_type=None,
            ignore_mismatched_sizes=True,  # the checkpoint may have a head for other classes
        )
        with TemporaryDirectory() as scratch:  # so that a failure comes before the training
            _save_tokenizer(net.tokenizer, Path(scratch))
        return net

    @classmethod
    def load(cls, settings: EncoderSettings, classes: Sequence[str], folder: Path) -> Self:
        return cls(settings, str(folder.resolve()), trained=True)

    @classmethod
    def trained(cls, settings: EncoderSettings, source: str) -> Self:
        """Somebody's finished classifier, by its folder or its name on the Hub."""
        with torch.random.fork_rng([]):
            return cls(settings, source, trained=True).eval()

    def change_classes(self, classes: Sequence[str], shares: Tensor) -> None:
        super().change_classes(classes, shares)
        self.model.config.id2label = dict(enumerate(classes))
        self.model.config.label2id = {name: number for number, name in enumerate(classes)}

    def note_head(self, multi_label: bool) -> None:
        kind = "multi" if multi_label else "single"
        self.model.config.problem_type = f"{kind}_label_classification"

    def save(self, folder: Path) -> None:
        self.model.save_pretrained(folder)
        _save_tokenizer(self.tokenizer, folder)

    def encode(self, normalised: Sequence[str]) -> list[list[int]]:
        if self._tokeniser:
            return self._tokeniser.encode(normalised)
        unwanted = {"return_attention_mask": False, "return_token_type_ids": False}
        parts = (self.tokenizer(part, truncation=True, **unwanted) for part in in_parts(normalised))
        return [tokens for part in parts for tokens in part["input_ids"]]

    @cached_property
    def _tokeniser(self) -> Tokeniser | None:
        return Tokeniser.of(self.tokenizer)

    def filled(self, encoded: Encoded) -> np.ndarray:
        return encoded.lengths >= self.tokenizer.model_max_length

    def forward(self, tokens: Tensor, mask: Tensor) -> Tensor:
        # RoBERTa and similar models compute position IDs by looking for their own padding token.
        tokens = tokens.masked_fill(~mask, self.tokenizer.pad_token_id or 0)
        if fast_bert.applies_to(self.model):
            on_cpu = self.training and tokens.device.type == "cpu"
            return (cpu_forward if on_cpu else fast_bert).logits(self.model, tokens, mask)
        if self._ignores_padding:
            return self.model(input_ids=tokens, attention_mask=mask.long()).logits
        lengths, order = mask.sum(dim=1).sort(stable=True)
        distinct, counts = lengths.unique_consecutive(return_counts=True)
        groups = zip(distinct.tolist(), order.split(counts.tolist()), strict=True)
        logits = [self.model(input_ids=tokens[rows, :length]).logits for length, rows in groups]
        return torch.cat(logits)[order.argsort()]


def _mask_in_fp32(model: Any) -> None:
    """Let the first DeBERTa run in bf16 and fp16. It adds no weights.

    Under autocast its queries are fp32 and its attention scores are not. It masks the scores with
    the lowest number of the queries' type, which overflows. So the step before the mask casts them.
    """
    if model.config.model_type == "deberta":
        for layer in model.base_model.encoder.layer:
            attention = layer.attention.self
            attention.head_logits_proj = step = attention.head_logits_proj or nn.Identity()
            step.register_forward_hook(lambda _module, _inputs, scores: scores.float())


def _save_tokenizer(tokenizer: Any, folder: Path) -> None:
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


def _has_lost_merges(tokenizer: Any) -> bool:
    """Whether it was read from a `bpe.codes` without counts, so that each pair lost a half."""
    merges = getattr(tokenizer, "bpe_ranks", {})
    return bool(merges) and all(len(merge) < 2 for merge in merges)
