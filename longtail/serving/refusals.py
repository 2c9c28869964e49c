"""Errors for the server's clients. Every route gives them in the form of Google's APIs."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from pydantic import BaseModel, ValidationError
from starlette.responses import Response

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
