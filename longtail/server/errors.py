"""Reading a request's body, and refusing one in the form of Google's APIs."""

import json
from collections.abc import Callable
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, BeforeValidator, ValidationError
from starlette.responses import Response

from longtail.core.console import without_surrogates

_MOST_FIELDS = 5000  # 2 MiB of them would take seconds to check, while every client waits
_STATUS_NAMES = {
    401: "UNAUTHENTICATED",
    403: "PERMISSION_DENIED",
    404: "NOT_FOUND",
    408: "DEADLINE_EXCEEDED",
    500: "INTERNAL",
    503: "UNAVAILABLE",
}
_HEADERS = {401: {"WWW-Authenticate": 'Bearer realm="longtail"'}, 503: {"Retry-After": "1"}}

_Request = TypeVar("_Request", bound=BaseModel)

# JavaScript leaves a lone surrogate when it cuts a post in the middle of an emoji.
Text = Annotated[str, BeforeValidator(lambda v: without_surrogates(v) if isinstance(v, str) else v)]


class Error(BaseModel):
    code: int
    message: str
    status: str
    details: list[dict[str, Any]] = []


class ErrorReply(BaseModel):
    error: Error


class Refusal(Exception):
    def __init__(self, code: int, message: str, *details: dict[str, Any]) -> None:
        super().__init__(message)
        status = _STATUS_NAMES.get(code, "INVALID_ARGUMENT")
        self.error = Error(code=code, message=message, status=status, details=list(details))

    def response(self) -> Response:
        content = {"error": self.error.model_dump(exclude_defaults=True)}
        code = self.error.code
        return Response(json.dumps(content), code, _HEADERS.get(code), "application/json")


def busy() -> Refusal:
    return Refusal(503, "The server has as much work as it can hold; try again shortly.")


def parse(kind: type[_Request], body: bytes, refusal: Callable[[str], Refusal]) -> _Request:
    fields = 0

    def counted(given: dict[str, Any]) -> dict[str, Any]:
        nonlocal fields
        if (fields := fields + max(1, len(given))) > _MOST_FIELDS:
            raise refusal(f"the body has more than {_MOST_FIELDS} fields")
        return given

    try:
        return kind.model_validate(json.loads(body, object_hook=counted))
    except ValidationError as error:
        problem = error.errors(include_input=False)[0]  # the value may be a whole post
        place = ".".join(map(str, problem["loc"]))[:100]
        cause = problem["msg"].removeprefix("Value error, ")
        raise refusal(f"{place}: {cause}" if place else cause) from None
    except (ValueError, RecursionError) as error:
        raise refusal(f"the body is not JSON in UTF-8 ({error})") from None
