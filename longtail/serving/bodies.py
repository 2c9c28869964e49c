"""Reading a request's JSON, whatever its Content-Type says, as Perspective does."""

import json
from collections.abc import Callable
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, BeforeValidator, ValidationError

from longtail.serving.refusals import Refusal, first_problem
from longtail.text.markup import without_surrogates

Message = TypeVar("Message", bound=BaseModel)

# JavaScript leaves a lone surrogate when it cuts a post in the middle of an emoji.
Text = Annotated[str, BeforeValidator(lambda v: without_surrogates(v) if isinstance(v, str) else v)]


def parse(kind: type[Message], body: bytes, refusal: Callable[[str], Refusal]) -> Message:
    try:
        return kind.model_validate(json.loads(body))
    except ValidationError as error:
        raise refusal(first_problem(error)) from None
    except (ValueError, RecursionError) as error:
        raise refusal(f"the body is not JSON in UTF-8 ({error})") from None


def described_body(kind: type[BaseModel]) -> dict[str, Any]:
    """For the OpenAPI description of a route that calls `parse`."""
    schema = {"$ref": f"#/components/schemas/{kind.__name__}"}
    return {"requestBody": {"required": True, "content": {"application/json": {"schema": schema}}}}
