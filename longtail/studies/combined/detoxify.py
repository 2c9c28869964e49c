"""Scoring raw text with Detoxify's model, which has a sigmoid output for each kind of toxicity."""

from collections.abc import Sequence

import numpy as np
import torch

from longtail import hardware
from longtail.hub import from_pretrained
from longtail.runtime.console import progress
from longtail.runtime.errors import LongtailError

OUTPUTS = ("identity_hate", "toxic")
_BATCH_SIZE = 16


class DetoxifyModel:
    def __init__(self, checkpoint: str, device: str, precision: str) -> None:
        from transformers import AutoModelForSequenceClassification, AutoTokenizer

        self.device, self.precision = hardware.choose(device, precision)
        self.tokenizer = from_pretrained(AutoTokenizer, checkpoint)
        self.model = from_pretrained(AutoModelForSequenceClassification, checkpoint)
        self.model.to(self.device).eval()
        names = {name: number for number, name in self.model.config.id2label.items()}
        if missing := [name for name in OUTPUTS if name not in names]:
            raise LongtailError(f"{checkpoint} has no output named {missing[0]}")
        self.columns = [names[name] for name in OUTPUTS]

    @torch.no_grad()
    def log_odds(self, texts: Sequence[str]) -> dict[str, np.ndarray]:
        """Each of OUTPUTS for each text. A long text is cut short, as Detoxify cuts it."""
        limit = self.model.config.max_position_embeddings
        rows = self.tokenizer(list(texts), truncation=True, max_length=limit).input_ids
        order = np.argsort(list(map(len, rows)), kind="stable")
        found = np.empty((len(rows), len(OUTPUTS)))
        kind = torch.float16 if self.precision == "fp16" else torch.bfloat16
        with progress("Detoxify", "posts", len(rows)) as bar:
            for part in np.split(order, range(_BATCH_SIZE, len(order), _BATCH_SIZE)):
                batch = self.tokenizer.pad(
                    {"input_ids": [rows[n] for n in part]}, return_tensors="pt"
                )
                with torch.autocast(torch.device(self.device).type, kind, self.precision != "fp32"):
                    pooled = self.model.base_model(**batch.to(self.device)).pooler_output
                # In bf16 many outputs would tie, which would cost the model some of its AUC.
                found[part] = self.model.classifier(pooled.float())[:, self.columns].cpu().numpy()
                bar.update(len(part))
        return dict(zip(OUTPUTS, found.T, strict=True))
