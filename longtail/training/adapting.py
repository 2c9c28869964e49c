"""Masked-language-model training on the pool, before fine-tuning."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch.nn import functional
from transformers import AutoModelForMaskedLM, AutoTokenizer

from longtail import hardware
from longtail.hub import from_pretrained
from longtail.nets.parts.encoded import Encoded
from longtail.runtime.console import log
from longtail.training.module import rate_factor


def adapt(checkpoint: str, texts: Sequence[str], target: Path) -> None:
    """One pass over `texts`, with BERT's masking. The encoder waits while a new head warms up."""
    torch.manual_seed(0)
    model = from_pretrained(AutoModelForMaskedLM, checkpoint).train()
    tokenizer = from_pretrained(AutoTokenizer, checkpoint)
    encoded = Encoded.of(tokenizer(list(texts), truncation=True, max_length=128)["input_ids"])
    batches = encoded.sorted_batches(1024)
    model.bert.embeddings.requires_grad_(False)
    groups = [
        {"params": model.bert.encoder.parameters(), "lr": 1e-4},
        {"params": [w for w in model.cls.parameters() if w.requires_grad], "lr": 1e-3},
    ]
    optimiser = torch.optim.AdamW(groups, fused=True)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimiser, lambda step: rate_factor(step, len(batches), 0.1)
    )
    special, low = torch.tensor(tokenizer.all_special_ids), hardware.choose("cpu", "auto")[1]
    losses = []
    for step, index in enumerate(np.random.default_rng(0).permutation(len(batches))):
        model.bert.encoder.requires_grad_(step >= len(batches) // 10)
        tokens, mask = encoded.pad(batches[index])
        chosen = (torch.rand(tokens.shape) < 0.15) & mask & ~torch.isin(tokens, special)
        draw = torch.rand(tokens.shape)
        shown = tokens.masked_fill(chosen & (draw < 0.8), tokenizer.mask_token_id)
        shown = torch.where(
            chosen & (draw > 0.9), torch.randint_like(tokens, len(tokenizer)), shown
        )
        with torch.autocast("cpu", torch.bfloat16, low == "bf16"):
            logits = model.cls(model.bert(shown, mask.long()).last_hidden_state[chosen])
        loss = functional.cross_entropy(logits.float(), tokens[chosen])
        loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimiser.step()
        optimiser.zero_grad()
        schedule.step()
        losses.append(loss.item())
        if len(losses) % 100 == 0:
            log.info("step %d of %d: loss %.3f", step, len(batches), np.mean(losses[-100:]))
    from transformers import AutoModel

    encoder = from_pretrained(AutoModel, checkpoint)  # with the pooler, which this model lacks
    encoder.load_state_dict(model.bert.state_dict(), strict=False)
    encoder.save_pretrained(target)
    tokenizer.save_pretrained(target)
