"""The requests and replies of Perspective API, with the fields of its own description."""

import re
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator
from pydantic.alias_generators import to_camel

from longtail.corpora.classes import listed
from longtail.serving.bodies import Text

ScoreType = Literal["SCORE_TYPE_UNSPECIFIED", "PROBABILITY", "STD_DEV_SCORE", "PERCENTILE", "RAW"]
# A whole string, or a word and any colon after it. It never backtracks, so its time is linear.
_STRING_OR_WORD = re.compile(rb'"(?:[^"\\]++|\\.)*+"?|(\w++)(\s*+:)?', re.DOTALL)
_MOST_BARE = 2**16  # bytes


def quote_keys(body: bytes) -> bytes:
    """Perspective takes keys without quotes, and the curl line in its own guide has them so."""
    if len(body) > _MOST_BARE:
        return body
    return _STRING_OR_WORD.sub(lambda m: b'"%s":' % m[1] if m[2] else m[0], body)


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
