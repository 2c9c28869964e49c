"""Google's HTTP batches: a `multipart/mixed` body in which each part is a request or a reply.

The key is inside the parts, so anyone can have a batch read. That is why this does not use the
package `email`, which takes over a second for 2 MiB of short lines.
"""

import re
import secrets
from dataclasses import dataclass
from http import HTTPStatus

from starlette.requests import Request
from starlette.responses import Response

from longtail.server.errors import Refusal

ROUTE = "/batch"
MAX_PARTS = 1000  # as in Google's own client
_MOST_HEADERS = 30  # lines that are read, in each part
_MOST_TARGET = 2000  # bytes
_BOUNDARY = re.compile(r'multipart/mixed\s*;.*?\bboundary="?([^";]{1,70})', re.IGNORECASE)
_BLANK_LINE = re.compile(rb"\n\r?\n")


@dataclass
class Part:
    content_id: bytes
    request: Request  # its method, path, query and headers
    body: bytes


def _message(content: bytes) -> tuple[bytes, dict[bytes, bytes], bytes]:
    """The first line, the headers and the body. Google's client ends lines with a bare newline."""
    head, *body = _BLANK_LINE.split(content, maxsplit=1)
    unfolded = head.replace(b"\r", b"").replace(b"\n ", b" ").replace(b"\n\t", b" ")
    first, *lines = unfolded.split(b"\n", _MOST_HEADERS + 1)[: _MOST_HEADERS + 1]
    fields = (line.partition(b":") for line in lines)
    return first, {name.lower(): value.strip() for name, _, value in fields}, b"".join(body)


def _part(content: bytes) -> Part:
    _, envelope, inner = _message(content)
    line, headers, body = _message(inner)
    method, _, target = line[:_MOST_TARGET].partition(b" ")
    path, _, query = target.partition(b" ")[0].partition(b"?")
    scope = {"type": "http", "method": method.decode("latin-1"), "path": path.decode("latin-1")}
    request = Request(scope | {"query_string": query, "headers": list(headers.items())})
    return Part(envelope.get(b"content-id", b"").strip(b"<>"), request, body)


def read_parts(content_type: str, body: bytes) -> list[Part]:
    if not (boundary := _BOUNDARY.match(content_type)):
        raise Refusal(400, "A batch needs the Content-Type multipart/mixed, with a boundary.")
    delimiter = b"\n--" + boundary[1].encode("latin-1")
    enclosed, closed, _ = (b"\n" + body).partition(delimiter + b"--")
    _, *parts = enclosed.split(delimiter, MAX_PARTS + 1)
    if not (closed and 0 < len(parts) <= MAX_PARTS):
        raise Refusal(400, f"A batch needs 1 to {MAX_PARTS} requests, and then a closing boundary.")
    return list(map(_part, parts))


def joined(parts: list[Part], replies: list[Response]) -> Response:
    boundary = f"batch_{secrets.token_hex(16)}"  # so that no client's text can hold it
    lines = []
    for part, reply in zip(parts, replies, strict=True):
        lines += [f"--{boundary}", "Content-Type: application/http"]
        if part.content_id:
            lines.append(f"Content-ID: <response-{part.content_id.decode(errors='replace')}>")
        lines += ["", f"HTTP/1.1 {reply.status_code} {HTTPStatus(reply.status_code).phrase}"]
        lines += [f"{name}: {value}" for name, value in reply.headers.items()]
        lines += ["", bytes(reply.body).decode()]
    content = "\r\n".join([*lines, f"--{boundary}--", ""])
    return Response(content, media_type=f"multipart/mixed; boundary={boundary}")
