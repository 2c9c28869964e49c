"""Answering Perspective API's `comments:analyze` with a longtail model."""

import asyncio
import re
from collections.abc import Collection

from longtail.serving import perspective_errors as errors
from longtail.serving.perspective_messages import (
    AnalyzeCommentRequest,
    AnalyzeCommentResponse,
    AttributeParameters,
    AttributeScores,
    Score,
    SpanScore,
)
from longtail.serving.service import Service
from longtail.text.language_detection import has_part_in, in_other_script, other_language
from longtail.text.markup import MAX_CHARACTERS

ROUTE = f"{errors.PREFIX}comments:analyze"


async def analyze(service: Service, request: AnalyzeCommentRequest) -> AnalyzeCommentResponse:
    wanted = {
        name: parameters or AttributeParameters()
        for name, parameters in request.requested_attributes.items()
    }
    _check_comment(request)
    _check_attributes(wanted, service.attributes)
    model, text = service.description, request.comment.text
    detected = other_language(text, model.language) or model.language
    languages = request.languages or [detected]
    reply = AnalyzeCommentResponse(
        languages=languages, detected_languages=[detected], client_token=request.client_token
    )
    found = await service.queue.probabilities([text])
    if model.language not in map(_without_region, languages):
        label = model.classes[model.decide(found)[0]]
        flagged = any(label in classes for classes in service.attributes.values())
        if not await asyncio.to_thread(_is_readable, text, model.language, flagged):
            if request.drop_unsupported_attributes:
                return reply
            stated = bool(request.languages)
            raise errors.unsupported_languages(next(iter(wanted)), languages, stated)
        reply.languages = [model.language]
    service.count(model.decide(found))
    probabilities = dict(zip(model.classes, found[0].tolist(), strict=True))
    for name, parameters in wanted.items():
        value = min(1.0, sum(probabilities[own] for own in service.attributes[name]))
        if value >= parameters.score_threshold:
            score = Score(value=value, type="PROBABILITY")
            span = SpanScore(begin=0, end=len(text.encode("utf-16-le")) // 2, score=score)
            reply.attribute_scores[name] = AttributeScores(span_scores=[span], summary_score=score)
    return reply


def _is_readable(text: str, language: str, flagged: bool) -> bool:
    """Clients let a refused post through, so a part in the model's language is enough.

    The detector misses an insult of a word or two, which the model's own flag then shows.
    """
    return not in_other_script(text, language) and (flagged or has_part_in(text, language))


def _without_region(code: str) -> str:
    return re.split("[-_]", code)[0].strip().lower()


def _check_comment(request: AnalyzeCommentRequest) -> None:
    if not request.comment.text:
        raise errors.invalid("Comment must be non-empty.", "COMMENT_EMPTY")
    if len(request.comment.text) > MAX_CHARACTERS:
        raise errors.invalid("Comment text too long.", "COMMENT_TOO_LONG")
    if request.comment.type == "HTML":
        raise errors.invalid("Currently, only 'PLAIN_TEXT' comments are supported")
    if request.context.entries and request.context.article_and_parent_comment:
        raise errors.invalid(
            "Context can have either entries or article_and_parent_comment, but both fields were "
            "populated."
        )


def _check_attributes(wanted: dict[str, AttributeParameters], served: Collection[str]) -> None:
    if not wanted:
        raise errors.invalid("Missing requested_attributes", "NO_REQUESTED_ATTRIBUTES")
    for name, parameters in wanted.items():
        if name not in served:
            raise errors.invalid(f"Unknown requested attribute: {name[:100]}")
        if (kind := parameters.score_type) not in ("PROBABILITY", "SCORE_TYPE_UNSPECIFIED"):
            raise errors.invalid(
                f"Requested score type {kind} is not supported by attribute {name}"
            )
