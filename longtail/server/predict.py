"""The request and reply of `/predict`."""

from typing import Annotated, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Discriminator, Field, Tag, model_validator

from longtail.core.errors import LongtailError
from longtail.models.heads import Head
from longtail.models.model import Model, Reasons, explain
from longtail.server.errors import Refusal, Text, parse
from longtail.server.service import Service
from longtail.text.markup import MAX_CHARACTERS

MAX_TEXTS = 1000
MAX_EXPLAINED = 100

Post = Annotated[Text, Field(max_length=MAX_CHARACTERS)]
_Probability = Annotated[float, Field(ge=1e-12, lt=1)]
_Thresholds = Annotated[
    Annotated[_Probability, Tag("number")] | Annotated[dict[Text, _Probability], Tag("labels")],
    Discriminator(lambda given: "labels" if isinstance(given, dict) else "number"),
]


class PredictRequest(BaseModel):
    model_config = ConfigDict(
        extra="forbid", strict=True, json_schema_extra={"examples": [{"texts": ["what a clown"]}]}
    )

    texts: list[Post] | None = Field(None, max_length=MAX_TEXTS)
    text: Post | None = Field(None, description="One text, in place of `texts`.")
    threshold: _Thresholds | None = Field(
        None, description="In place of the server's: one for hate, or some labels' by name."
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
    labels: list[str] | None = Field(None, description="All that a multi-label model flags.")
    probabilities: dict[str, float]
    explanation: list[Reason] | None = None


class PredictReply(BaseModel):
    predictions: list[Prediction]
    fingerprint: str = Field(description="The model's. Its run's metrics/training.json has it too.")
    threshold: float = Field(description="For hate, or for a multi-label model's gravest label.")
    thresholds: dict[str, float] | None = None


def label_thresholds(head: Head) -> dict[str, float] | None:
    return dict(zip(head.classes, head.thresholds, strict=True)) if head.multi_label else None


async def answer_prediction(service: Service, body: bytes) -> PredictReply:
    request = parse(PredictRequest, body, lambda problem: Refusal(422, problem))
    texts = (request.texts or []) if request.text is None else [request.text]
    rule, order = service.description, service.description.by_gravity
    if request.threshold is not None:
        try:
            rule = rule.with_thresholds(request.threshold)
        except LongtailError as error:
            raise Refusal(422, str(error)) from None

    def explained(model: Model) -> tuple[np.ndarray, list[Reasons]]:
        return model.predict_proba(texts), explain(model, texts)

    if request.explain:
        scores, reasons = await service.queue.long_work(explained, request.threshold)
    else:
        scores, reasons = await service.queue.probabilities(texts, request.threshold), []
    service.metrics.count_posts(scores)
    predictions = [
        Prediction(
            label=rule.label_names[label],
            labels=[rule.classes[n] for n in order if flags[n]] if rule.multi_label else None,
            probabilities=dict(zip(rule.classes, row, strict=True)),
        )
        for label, flags, row in zip(
            rule.decide(scores), rule.flags(scores), scores.tolist(), strict=True
        )
    ]
    for prediction, words in zip(predictions, reasons, strict=False):
        prediction.explanation = [Reason(word=word, weight=weight) for word, weight in words]
    return PredictReply(
        predictions=predictions,
        fingerprint=service.fingerprint,
        threshold=request.threshold
        if isinstance(request.threshold, float)
        else rule.hate_threshold,
        thresholds=label_thresholds(rule),
    )
