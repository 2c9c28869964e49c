"""One pass of masked-language-model training on the pool, before fine-tuning."""

from collections.abc import Sequence
from math import ceil
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from longtail import hardware
from longtail.hub import from_pretrained, pretrained_model
from longtail.nets.parts.tokenizer_files import save_tokenizer
from longtail.runtime.console import progress
from longtail.runtime.outputs import atomic_folder
from longtail.studies.combined.settings import Adaptation
from longtail.training.examples import reader
from longtail.training.module import rate_factor
from longtail.training.settings import TrainingRecipe

_WARMUP = 0.1
_HEAD_LEARNING_RATE = 1e-3  # all-MiniLM comes without a trained head, so its own starts at random


def adapt(recipe: TrainingRecipe, texts: Sequence[str], settings: Adaptation, target: Path) -> None:
    """Write the recipe's checkpoint to `target`, after it has learnt to fill gaps in `texts`."""
    from transformers import AutoModel, AutoModelForMaskedLM, AutoTokenizer

    assert recipe.loop is not None
    own = recipe.model_settings()
    torch.manual_seed(recipe.seed)
    tokenizer = from_pretrained(AutoTokenizer, own.checkpoint)
    model = pretrained_model(
        AutoModelForMaskedLM, own.checkpoint, lambda m: m.base_model, dtype=torch.float32
    )
    inputs = list(map(reader(own), texts))
    rows = sorted(tokenizer(inputs, truncation=True, max_length=own.max_tokens).input_ids, key=len)
    starts = np.random.default_rng(recipe.seed).permutation(
        np.arange(0, len(rows), settings.batch_size)
    )
    batches = [rows[start : start + settings.batch_size] for start in starts]
    _train(model, tokenizer, batches, settings, recipe.loop.device, recipe.loop.precision)
    # A masked language model has no pooler, so the checkpoint's own is kept for the classifier.
    encoder = from_pretrained(AutoModel, own.checkpoint, dtype=torch.float32)
    encoder.load_state_dict(model.base_model.state_dict(), strict=False)
    with atomic_folder(target) as folder:
        encoder.save_pretrained(folder)
        save_tokenizer(tokenizer, folder)


def masked(tokens: Tensor, tokenizer: Any, rate: float) -> tuple[Tensor, Tensor]:
    """The corrupted tokens, and which to predict. As in BERT, 80% are masked and 10% replaced."""
    ordinary = ~torch.isin(tokens, torch.tensor(tokenizer.all_special_ids))
    chosen = ordinary & (torch.rand(tokens.shape) < rate)
    draw = torch.rand(tokens.shape)
    others = torch.where(draw < 0.9, torch.randint_like(tokens, len(tokenizer)), tokens)
    return torch.where(
        chosen, others.masked_fill(draw < 0.8, tokenizer.mask_token_id), tokens
    ), chosen


def _train(
    model: Any,
    tokenizer: Any,
    batches: list[list[list[int]]],
    settings: Adaptation,
    device: str,
    precision: str,
) -> None:
    device, precision = hardware.choose(device, precision)
    model.to(device).train()
    encoder = dict.fromkeys(model.base_model.parameters())
    head = [weight for weight in model.parameters() if weight not in encoder]
    groups: list[dict[str, Any]] = [
        {"params": list(encoder)},
        {"params": head, "lr": _HEAD_LEARNING_RATE},
    ]
    optimiser = torch.optim.AdamW(groups, lr=settings.learning_rate, fused=True)
    frozen = min(ceil(settings.head_only * len(batches)), len(batches) - 1)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimiser,
        [
            lambda step: rate_factor(max(step - frozen, 0), len(batches) - frozen, _WARMUP),
            lambda step: rate_factor(step, len(batches), _WARMUP),
        ],
    )
    chosen = torch.empty(0)
    # Scoring the whole vocabulary at every position would cost more than a small encoder does.
    model.get_output_embeddings().register_forward_pre_hook(lambda _, inputs: inputs[0][chosen])
    with progress("adapting", "steps", len(batches)) as bar:
        for step, rows in enumerate(batches):
            bar.update()
            # The gradients of a head that is still random would damage the encoder.
            model.base_model.requires_grad_(step >= frozen)
            batch = tokenizer.pad({"input_ids": rows}, return_tensors="pt")
            tokens, chosen = masked(batch.input_ids, tokenizer, settings.mask_rate)
            if not chosen.any():
                continue
            with torch.autocast(torch.device(device).type, torch.bfloat16, precision == "bf16"):
                logits = model(tokens.to(device), batch.attention_mask.to(device)).logits
            true = batch.input_ids[chosen].to(device)
            torch.nn.functional.cross_entropy(logits.float(), true).backward()
            torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
            optimiser.step()
            schedule.step()
            optimiser.zero_grad()
