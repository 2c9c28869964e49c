"""The request and reply of `/predict`."""

from collections import Counter
from typing import Annotated, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, model_validator

from longtail.models.model import Model, Reasons, explain
from longtail.server.errors import Refusal, Text, parse
from longtail.server.service import Service
from longtail.text.markup import MAX_CHARACTERS

MAX_TEXTS = 1000
MAX_EXPLAINED = 100

Post = Annotated[Text, Field(max_length=MAX_CHARACTERS)]


class PredictRequest(BaseModel):
    model_config = ConfigDict(
        extra="forbid", strict=True, json_schema_extra={"examples": [{"texts": ["what a clown"]}]}
    )

    texts: list[Post] | None = Field(None, max_length=MAX_TEXTS)
    text: Post | None = Field(None, description="One text, in place of `texts`.")
    threshold: float | None = Field(
        None, ge=1e-12, lt=1, description="The threshold for hate, in place of the server's."
    )
    explain: bool = Field(False, description="Add the words that drove each label.")

    @model_validator(mode="after")
    def _check(self) -> Self:
        if (self.text is None) == (self.texts is None):
            raise ValueError('give either "texts", which is a list, or "text"')
        if self.explain and len(self.texts or []) > MAX_EXPLAINED:
            raise ValueError(f"at most {MAX_EXPLAINED} texts can be explained at once")
        return self


class Reason(BaseModel):
    word: str
    weight: float = Field(description="How far the label's log odds fall without the word.")


class Prediction(BaseModel):
    label: str
    probabilities: dict[str, float]
    explanation: list[Reason] | None = None


class PredictReply(BaseModel):
    predictions: list[Prediction]
    fingerprint: str = Field(description="The model's. Its run's metrics/training.json has it too.")
    threshold: float


async def answer_prediction(service: Service, body: bytes) -> PredictReply:
    request = parse(PredictRequest, body, lambda problem: Refusal(422, problem))
    texts = (request.texts or []) if request.text is None else [request.text]
    rule = service.description
    if request.threshold is not None:
        rule = rule.with_thresholds(request.threshold)

    def explained(model: Model) -> tuple[np.ndarray, list[Reasons]]:
        return model.predict_proba(texts), explain(model, texts)

    if request.explain:
        scores, reasons = await service.queue.long_work(explained, request.threshold)
    else:
        scores, reasons = await service.queue.probabilities(texts, request.threshold), []
    predictions = [
        Prediction(label=rule.classes[n], probabilities=dict(zip(rule.classes, row, strict=True)))
        for n, row in zip(rule.decide(scores), scores.tolist(), strict=True)
    ]
    for label, posts in Counter(prediction.label for prediction in predictions).items():
        service.metrics.posts.labels(label).inc(posts)
    for prediction, words in zip(predictions, reasons, strict=False):
        prediction.explanation = [Reason(word=word, weight=weight) for word, weight in words]
    threshold = request.threshold or rule.hate_threshold
    return PredictReply(
        predictions=predictions, fingerprint=service.fingerprint, threshold=threshold
    )
