"""Reading a request's body, and refusing one in each route's own words."""

import json
from collections.abc import Callable, Mapping, Sequence
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, BeforeValidator, ValidationError
from starlette.responses import Response

from longtail.core.console import without_surrogates

_STATUS_NAMES = {
    401: "UNAUTHENTICATED",
    403: "PERMISSION_DENIED",
    404: "NOT_FOUND",
    408: "DEADLINE_EXCEEDED",
    500: "INTERNAL",
    503: "UNAVAILABLE",
}
_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 503: {"Retry-After": "1"}}


class Error(BaseModel):
    code: int
    message: str
    status: str
    details: list[dict[str, Any]] = []


class ErrorReply(BaseModel):
    error: Error


class Refusal(Exception):
    def __init__(self, code: int, message: str, details: Sequence[Mapping[str, Any]] = ()) -> None:
        super().__init__(message)
        status = _STATUS_NAMES.get(code, "INVALID_ARGUMENT")
        self.error = Error(code=code, message=message, status=status, details=[*map(dict, details)])

    def response(self) -> Response:
        content = {"error": self.error.model_dump(exclude_defaults=True)}
        code = self.error.code
        return Response(json.dumps(content), code, _HEADERS.get(code), "application/json")


def busy() -> Refusal:
    return Refusal(503, "The server has as much work as it can hold; try again shortly.")


def first_problem(error: ValidationError) -> str:
    """Where a request is wrong and why, without the value, which may be a whole post."""
    problem = error.errors(include_input=False)[0]
    place = ".".join(map(str, problem["loc"]))[:100]
    return ": ".join(filter(None, [place, problem["msg"].removeprefix("Value error, ")]))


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


PREFIX = "/v1alpha1/"
_TYPES = "type.googleapis.com/google"


def invalid(message: str, error_type: str = "INVALID_REQUEST", **more: Any) -> Refusal:
    detail = {"@type": f"{_TYPES}.commentanalyzer.v1alpha1.Error", "errorType": error_type}
    return Refusal(400, message, [detail | more])


def malformed(problem: str) -> Refusal:
    return invalid(f"Invalid JSON payload received. {problem}")


def unsupported_languages(attribute: str, languages: list[str], requested: bool) -> Refusal:
    key = "requestedLanguages" if requested else "detectedLanguages"
    return invalid(
        f"Attribute {attribute} does not support request languages: {', '.join(languages)}",
        "LANGUAGE_NOT_SUPPORTED_BY_ATTRIBUTE",
        languageNotSupportedByAttributeError={key: languages, "attribute": attribute},
    )


def no_key() -> Refusal:
    return Refusal(403, "Method doesn't allow unregistered callers. Please use an API key.")


def wrong_key() -> Refusal:
    detail = {"@type": f"{_TYPES}.rpc.ErrorInfo", "reason": "API_KEY_INVALID"}
    return Refusal(400, "API key not valid. Please pass a valid API key.", [detail])
