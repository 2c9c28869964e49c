"""What every request passes through: the API key, the limits on bodies, and the counts."""

import asyncio
import secrets
import time
import traceback
from collections.abc import Collection

from starlette.requests import ClientDisconnect, Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from longtail.runtime.console import log
from longtail.serving import perspective_errors
from longtail.serving.metrics import Metrics
from longtail.serving.refusals import Refusal, busy

MAX_BODY = 2**21  # bytes
MAX_HELD = 2**26  # bytes, in the bodies of all unanswered requests
BODY_SECONDS = 30  # for a body to arrive


def _given_keys(request: Request) -> list[str]:
    scheme, _, token = request.headers.get("authorization", "").partition(" ")
    in_headers = [request.headers.get(name, "") for name in ("x-api-key", "x-goog-api-key")]
    bearer = token.strip() if scheme.lower() == "bearer" else ""
    return [key for key in (bearer, *in_headers, request.query_params.get("key")) if key]


def _too_large(is_perspective: bool) -> Refusal:
    message = f"Request payload size exceeds the limit: {MAX_BODY} bytes."
    return Refusal(400 if is_perspective else 413, message)


class Guard:
    """ASGI middleware. The routes that score are all POST, so it guards every POST."""

    def __init__(
        self, app: ASGIApp, key: str | None, metrics: Metrics, routes: Collection[str]
    ) -> None:
        self._app, self._key, self._metrics, self._routes = app, key, metrics, routes
        self._held = 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        route = scope["path"] if scope["path"] in self._routes else "other"
        start = time.perf_counter()

        async def counting(message: Message) -> None:
            if message["type"] == "http.response.start":
                self._metrics.requests.labels(route, message["status"]).inc()
                if message["status"] == 200:
                    self._metrics.seconds.labels(route).observe(time.perf_counter() - start)
            await send(message)

        try:
            if scope["method"] != "POST":
                return await self._app(scope, receive, counting)
            return await self._post(Request(scope, receive), counting)
        except ClientDisconnect:
            return None
        except Refusal as refusal:
            response = refusal.response()
        except Exception as error:
            # The error's own message is left out, because it may quote a post.
            frames = "".join(traceback.format_tb(error.__traceback__))
            log.error("error: %s failed with %s at\n%s", route, type(error).__name__, frames)
            response = Refusal(500, "The server failed; its log says where.").response()
        return await response(scope, receive, counting)

    async def _post(self, request: Request, send: Send) -> None:
        is_perspective = request.scope["path"].startswith(perspective_errors.PREFIX)
        self._check_key(_given_keys(request), is_perspective)
        if int(request.headers.get("content-length", 0)) > MAX_BODY:
            raise _too_large(is_perspective)
        body, size = bytearray(), 0
        try:
            async with asyncio.timeout(BODY_SECONDS):
                async for part in request.stream():
                    body += part
                    size += len(part)
                    self._held += len(part)
                    if size > MAX_BODY:
                        raise _too_large(is_perspective)
                    if self._held > MAX_HELD:
                        raise busy()
            request.state.body = bytes(body)
            body.clear()  # the limit counts one copy
            await self._app(request.scope, request.receive, send)
        except TimeoutError:
            raise Refusal(408, f"The body did not arrive in {BODY_SECONDS} seconds.") from None
        finally:
            self._held -= size

    def _check_key(self, given: list[str], is_perspective: bool) -> None:
        if self._key is None:
            return
        if any(secrets.compare_digest(key.encode(), self._key.encode()) for key in given):
            return
        if is_perspective:
            raise perspective_errors.wrong_key() if given else perspective_errors.no_key()
        problem = "The API key is wrong." if given else "This server needs an API key."
        raise Refusal(401, f"{problem} Send it in the header 'Authorization: Bearer KEY'.")
