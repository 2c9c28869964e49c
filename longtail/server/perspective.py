"""The stand-in for Perspective API: its messages, refusals and discovery document."""

import asyncio
import re
from collections.abc import Collection
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator
from pydantic.alias_generators import to_camel
from pydantic.json_schema import models_json_schema

from longtail.core.labels import listed
from longtail.server import batches
from longtail.server.errors import Refusal, Text, parse
from longtail.server.service import Service
from longtail.text.language import (
    are_detectable,
    in_other_script,
    language_of_a_part,
    language_of_tag,
    likeliest_language,
    unstyled,
)
from longtail.text.markup import MAX_CHARACTERS

VERSION = "v1alpha1"
PREFIX = f"/{VERSION}/"
ROUTE = f"{PREFIX}comments:analyze"
_TYPES = "type.googleapis.com/google"
ScoreType = Literal["SCORE_TYPE_UNSPECIFIED", "PROBABILITY", "STD_DEV_SCORE", "PERCENTILE", "RAW"]
# A whole string, or a word and any colon after it. It never backtracks, so its time is linear.
_STRING_OR_WORD = re.compile(rb'"(?:[^"\\]++|\\.)*+"?|(\w++)(\s*+:)?', re.DOTALL)
_MOST_BARE = 2**16  # bytes


class _Message(BaseModel):
    """As protobuf reads JSON: a field has two spellings, and null stands for its default."""

    model_config = ConfigDict(
        alias_generator=to_camel,
        populate_by_name=True,
        extra="forbid",
        coerce_numbers_to_str=True,
        allow_inf_nan=False,
    )

    @model_validator(mode="before")
    @classmethod
    def _without_nulls(cls, given: Any) -> Any:
        if isinstance(given, dict):
            return {name: value for name, value in given.items() if value is not None}
        return given


class TextEntry(_Message):
    text: Text = ""
    type: Literal["TEXT_TYPE_UNSPECIFIED", "PLAIN_TEXT", "HTML"] = "PLAIN_TEXT"


class ArticleAndParentComment(_Message):
    article: TextEntry | None = None
    parent_comment: TextEntry | None = None


class Context(_Message):
    entries: list[TextEntry] = Field(default=[], fail_fast=True)
    article_and_parent_comment: ArticleAndParentComment | None = None


class AttributeParameters(_Message):
    score_type: ScoreType = "PROBABILITY"
    score_threshold: float = Field(default=0, description="A lower score is left out of the reply.")


class AnalyzeCommentRequest(_Message):
    model_config = ConfigDict(
        json_schema_extra={
            "examples": [
                {"comment": {"text": "what a clown"}, "requestedAttributes": {"TOXICITY": {}}}
            ]
        }
    )

    comment: TextEntry = TextEntry()
    requested_attributes: dict[Text, AttributeParameters | None] = {}
    languages: Annotated[list[Text], Field(max_length=100), BeforeValidator(listed)] = []
    drop_unsupported_attributes: bool = False
    client_token: Text = Field("", description="It is sent back in the reply.")
    span_annotations: bool = Field(False, description="The one span is always the whole comment.")
    context: Context = Field(Context(), description="The model does not read it.")
    do_not_store: bool = Field(False, description="No comment is ever stored.")
    community_id: Text = ""
    session_id: Text = ""


class Score(_Message):
    value: float
    type: ScoreType


class SpanScore(_Message):
    begin: int
    end: int = Field(description="In UTF-16 code units.")
    score: Score


class AttributeScores(_Message):
    span_scores: list[SpanScore]
    summary_score: Score


class AnalyzeCommentResponse(_Message):
    attribute_scores: dict[str, AttributeScores] = {}
    languages: list[str]
    detected_languages: list[str] = []
    client_token: str = ""


def quote_keys(body: bytes) -> bytes:
    """Perspective takes keys without quotes, and the curl line in its own guide has them so."""
    if len(body) > _MOST_BARE:
        return body
    return _STRING_OR_WORD.sub(lambda m: b'"%s":' % m[1] if m[2] else m[0], body)


def _invalid(message: str, error_type: str = "INVALID_REQUEST", **more: Any) -> Refusal:
    detail = {"@type": f"{_TYPES}.commentanalyzer.{VERSION}.Error", "errorType": error_type}
    return Refusal(400, message, detail | more)


def key_refusal(*, given: bool) -> Refusal:
    if not given:
        return Refusal(403, "Method doesn't allow unregistered callers. Please use an API key.")
    detail = {"@type": f"{_TYPES}.rpc.ErrorInfo", "reason": "API_KEY_INVALID"}
    return Refusal(400, "API key not valid. Please pass a valid API key.", detail)


def _malformed(problem: str) -> Refusal:
    return _invalid(f"Invalid JSON payload received. {problem}")


async def analyze(
    service: Service, bodies: list[bytes], always_drop: bool
) -> list[AnalyzeCommentResponse | Refusal]:
    """A reply for each request. Their comments take one place in the queue between them."""
    outcomes: dict[int, AnalyzeCommentResponse | Refusal] = {}
    requests, texts = {}, []
    for number, body in enumerate(bodies):
        try:
            requests[number] = request = _read_request(body, service.attributes, always_drop)
            texts.append(unstyled(request.comment.text, service.description.languages))
        except Refusal as refusal:
            outcomes[number] = refusal
        await asyncio.sleep(0)  # other clients go between the parts of a batch
    rows = list(await service.queue.probabilities(texts) if texts else [])
    for (number, request), row in zip(requests.items(), rows, strict=True):
        try:
            outcomes[number] = await _reply(service, request, row[None])
        except Refusal as refusal:
            outcomes[number] = refusal
        await asyncio.sleep(0)
    return [outcomes[number] for number in range(len(bodies))]


def _read_request(body: bytes, served: Collection[str], always_drop: bool) -> AnalyzeCommentRequest:
    request = parse(AnalyzeCommentRequest, quote_keys(body), _malformed)
    _check_comment(request)
    if not (asked := request.requested_attributes):
        raise _invalid("Missing requested_attributes", "NO_REQUESTED_ATTRIBUTES")
    wanted = {name: asked[name] for name in served if name in asked}
    may_drop = request.drop_unsupported_attributes or (always_drop and wanted)
    if len(wanted) < len(asked) and not may_drop:
        unknown = next(name for name in asked if name not in wanted)
        raise _invalid(
            f"Unknown requested attribute: {unknown[:100]}. This model has "
            f"{', '.join(served) or 'none'}; dropUnsupportedAttributes leaves out the others."
        )
    for name, parameters in wanted.items():
        kind = (parameters or AttributeParameters()).score_type
        if kind not in ("PROBABILITY", "SCORE_TYPE_UNSPECIFIED"):
            raise _invalid(f"Requested score type {kind} is not supported by attribute {name}")
    request.requested_attributes = wanted
    return request


async def _reply(
    service: Service, request: AnalyzeCommentRequest, row: np.ndarray
) -> AnalyzeCommentResponse:
    """`row` is the comment's probabilities, of shape (1, classes)."""
    model, text = service.description, request.comment.text
    detected = likeliest_language(text, model.languages)
    languages = request.languages or [detected]
    reply = AnalyzeCommentResponse(languages=languages, client_token=request.client_token)
    if are_detectable(model.languages):
        reply.detected_languages = [detected]
    if set(model.languages).isdisjoint(map(language_of_tag, languages)):
        served = [name for classes in service.attributes.values() for name in classes]
        flagged = bool(model.flags(row)[0] @ np.isin(model.classes, served))
        read_as = await asyncio.to_thread(_read_as, text, model.languages, flagged)
        if not read_as:
            if request.drop_unsupported_attributes:
                return reply
            attribute = next(iter(request.requested_attributes))
            key = "requestedLanguages" if request.languages else "detectedLanguages"
            raise _invalid(
                f"Attribute {attribute} does not support request languages: {', '.join(languages)}",
                "LANGUAGE_NOT_SUPPORTED_BY_ATTRIBUTE",
                languageNotSupportedByAttributeError={key: languages, "attribute": attribute},
            )
        reply.languages = [detected if detected in model.languages else read_as]
    service.metrics.count_posts(row)
    for name, parameters in request.requested_attributes.items():
        members = np.isin(model.classes, service.attributes[name])
        value = min(1.0, model.scores_of(members, row).item())
        if parameters is None or value >= parameters.score_threshold:
            score = Score(value=value, type="PROBABILITY")
            span = SpanScore(begin=0, end=len(text.encode("utf-16-le")) // 2, score=score)
            reply.attribute_scores[name] = AttributeScores(span_scores=[span], summary_score=score)
    return reply


def _read_as(text: str, languages: list[str], flagged: bool) -> str | None:
    """The language in which the model can read the post, if it can.

    Clients let a refused post through, so a part in any of the model's languages is enough. The
    detector misses an insult of a word or two, which the model's own flag then shows.
    """
    if in_other_script(text, languages):
        return None
    return language_of_a_part(text, languages) or (languages[0] if flagged else None)


def _check_comment(request: AnalyzeCommentRequest) -> None:
    if not request.comment.text:
        raise _invalid("Comment must be non-empty.", "COMMENT_EMPTY")
    if len(request.comment.text) > MAX_CHARACTERS:
        raise _invalid("Comment text too long.", "COMMENT_TOO_LONG")
    if request.comment.type == "HTML":
        raise _invalid("Currently, only 'PLAIN_TEXT' comments are supported")
    if request.context.entries and request.context.article_and_parent_comment:
        raise _invalid(
            "Context can have either entries or article_and_parent_comment, but both fields were "
            "populated."
        )


def _schema(given: dict[str, Any]) -> dict[str, Any]:
    """A JSON schema in the discovery format, which has no null and no choice of types."""
    given = given | given.get("anyOf", [{}])[0]
    schema = {key: given[key] for key in ("$ref", "type", "enum", "description") if key in given}
    for key in ("items", "additionalProperties"):
        if isinstance(given.get(key), dict):
            schema[key] = _schema(given[key])
    if "properties" in given:
        schema["properties"] = {name: _schema(each) for name, each in given["properties"].items()}
    return schema


def discovery_document(root_url: str) -> dict[str, Any]:
    request, reply = AnalyzeCommentRequest, AnalyzeCommentResponse
    _, schemas = models_json_schema(
        [(request, "validation"), (reply, "validation")], ref_template="{model}"
    )
    analyze = {
        "id": "commentanalyzer.comments.analyze",
        "description": "Score a comment with a longtail model. The scores are not Perspective's.",
        "path": ROUTE[1:],
        "flatPath": ROUTE[1:],
        "httpMethod": "POST",
        "parameters": {},
        "parameterOrder": [],
        "request": {"$ref": request.__name__},
        "response": {"$ref": reply.__name__},
    }
    query = dict.fromkeys(("key", "alt", "fields", "quotaUser"), "string")
    query["prettyPrint"] = "boolean"
    return {
        "kind": "discovery#restDescription",
        "discoveryVersion": "v1",
        "id": f"commentanalyzer:{VERSION}",
        "name": "commentanalyzer",
        "version": VERSION,
        "protocol": "rest",
        "rootUrl": root_url,
        "baseUrl": root_url,
        "servicePath": "",
        "batchPath": batches.ROUTE[1:],
        "parameters": {name: {"type": kind, "location": "query"} for name, kind in query.items()},
        "schemas": {name: {"id": name, **_schema(each)} for name, each in schemas["$defs"].items()},
        "resources": {"comments": {"methods": {"analyze": analyze}}},
    }
