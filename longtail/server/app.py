"""The server's routes, its key and limits, and running it."""

import asyncio
import os
import re
import secrets
import signal
import socket
import time
import traceback
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any
from urllib.parse import unquote

from fastapi import FastAPI, Request, Response
from fastapi_offline import FastAPIOffline
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from pydantic import BaseModel
from pydantic.json_schema import models_json_schema
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from longtail import __version__
from longtail.core.console import log
from longtail.core.errors import LongtailError
from longtail.server import batches, perspective
from longtail.server.connections import KEY_VARIABLE, Server
from longtail.server.errors import ErrorReply, Refusal, busy
from longtail.server.perspective import AnalyzeCommentRequest, AnalyzeCommentResponse
from longtail.server.predict import (
    PredictReply,
    PredictRequest,
    answer_prediction,
    label_thresholds,
)
from longtail.server.service import Metrics, Service

MAX_BODY = 2**21  # bytes
MAX_HELD = 2**26  # bytes, in the bodies of all unanswered requests
BODY_SECONDS = 30  # for a body to arrive
_CLIENT_GONE = 499  # the status that nginx logs
_SCHEMAS = "#/components/schemas/"
FINGERPRINT_HEADER = "Longtail-Fingerprint"


def _given_keys(request: Request) -> list[str]:
    scheme, _, token = request.headers.get("authorization", "").partition(" ")
    in_headers = [request.headers.get(name, "") for name in ("x-api-key", "x-goog-api-key")]
    bearer = token.strip() if scheme.lower() == "bearer" else ""
    return [key for key in (bearer, *in_headers, request.query_params.get("key")) if key]


def _check_key(key: str | None, given: list[str], is_perspective: bool) -> None:
    if key is None or any(secrets.compare_digest(each.encode(), key.encode()) for each in given):
        return
    if is_perspective:
        raise perspective.key_refusal(given=bool(given))
    problem = "The API key is wrong." if given else "This server needs an API key."
    raise Refusal(401, f"{problem} Send it in the header 'Authorization: Bearer KEY'.")


def _root_url(request: Request) -> str:
    """Where clients should send their key. A proxy with TLS need not say that it is there."""
    is_local = request.url.hostname in ("localhost", "127.0.0.1", "::1")
    by_proxy = any("forwarded" in name for name in request.headers)
    return str(request.base_url.replace(scheme="http" if is_local and not by_proxy else "https"))


def _too_large(is_perspective: bool) -> Refusal:
    message = f"Request payload size exceeds the limit: {MAX_BODY} bytes."
    return Refusal(400 if is_perspective else 413, message)


async def _until_gone(request: Request) -> None:
    while (await request.receive())["type"] != "http.disconnect":
        pass


class _Guard:
    """ASGI middleware. The routes that score are all POST, so it guards every POST."""

    def __init__(
        self, app: ASGIApp, key: str | None, metrics: Metrics, routes: Collection[str]
    ) -> None:
        self._app, self._key, self._metrics, self._routes = app, key, metrics, routes
        self._held = 0
        self._uploads: dict[asyncio.Timeout, bytearray] = {}  # the longest silent comes first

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
            return self._metrics.requests.labels(route, _CLIENT_GONE).inc()
        except Refusal as refusal:
            response = refusal.response()
        except Exception as error:
            # The error's own message is left out, because it may quote a post.
            frames = "".join(traceback.format_tb(error.__traceback__))
            log.error("error: %s failed with %s at\n%s", route, type(error).__name__, frames)
            response = Refusal(500, "The server failed; its log says where.").response()
        return await response(scope, receive, counting)

    async def _post(self, request: Request, send: Send) -> None:
        path = request.scope["path"]
        is_perspective = path.startswith((perspective.PREFIX, batches.ROUTE))
        if path != batches.ROUTE:  # whose keys may be in its body
            _check_key(self._key, _given_keys(request), is_perspective)
        if int(request.headers.get("content-length", 0)) > MAX_BODY:
            raise _too_large(is_perspective)
        body = await self._read(request, is_perspective)
        request.state.body = body
        self._held += len(body)
        answer = asyncio.ensure_future(self._app(request.scope, request.receive, send))
        # Cancelling the answer takes its work off the queue.
        watcher = asyncio.create_task(_until_gone(request))
        try:
            await asyncio.wait([answer, watcher], return_when=asyncio.FIRST_COMPLETED)
            if not answer.done():
                raise ClientDisconnect
            answer.result()
        finally:
            answer.cancel()
            watcher.cancel()
            self._held -= len(body)

    async def _read(self, request: Request, is_perspective: bool) -> bytes:
        body, limit = bytearray(), asyncio.timeout(BODY_SECONDS)
        try:
            async with limit:
                async for part in request.stream():
                    body += part
                    self._held += len(part)
                    if len(body) > MAX_BODY:
                        raise _too_large(is_perspective)
                    self._uploads.pop(limit, None)
                    self._make_room()
                    self._uploads[limit] = body
            return bytes(body)
        except TimeoutError:
            raise Refusal(408, "The body arrived too slowly; send it again.") from None
        finally:
            self._uploads.pop(limit, None)
            self._held -= len(body)

    def _make_room(self) -> None:
        """End the uploads that have been silent for longest, until the rest fit."""
        excess = self._held - MAX_HELD
        for limit, body in self._uploads.items():
            if excess <= 0:
                return
            excess -= len(body)
            if not limit.expired():
                limit.reschedule(0)
        if excess > 0:
            raise busy()


class Health(BaseModel):
    status: str
    fingerprint: str
    classes: list[str]
    threshold: float
    thresholds: dict[str, float] | None
    language: str  # the first of `languages`
    languages: list[str]
    attributes: dict[str, list[str]]


@dataclass(frozen=True)
class ServerSettings:
    key: str | None = None
    public_url: str | None = None
    drop_unsupported_attributes: bool = False

    def __post_init__(self) -> None:
        if self.public_url and not re.fullmatch(r"https?://[^\s/?#][^\s?#]*", self.public_url):
            raise LongtailError(
                f"--public-url: got {self.public_url!r}; give the address that clients use, such "
                "as https://moderation.example.org"
            )


def build_app(service: Service, settings: ServerSettings) -> FastAPI:
    key, named = settings.key, {FINGERPRINT_HEADER: service.fingerprint}
    app = FastAPIOffline(
        title="longtail", version=__version__, redoc_url=None, redirect_slashes=False
    )

    def scoring_route(path: str, request: type[BaseModel], reply: type[BaseModel]) -> Any:
        refusals: dict[int | str, Any] = {code: {"model": ErrorReply} for code in ("4XX", 503)}
        body = {"application/json": {"schema": {"$ref": _SCHEMAS + request.__name__}}}
        extra: dict[str, Any] = {"requestBody": {"required": True, "content": body}}
        if key:
            extra["security"] = [{"key": []}]
        return app.post(path, response_model=reply, responses=refusals, openapi_extra=extra)

    def send(reply: BaseModel) -> Response:
        content = reply.model_dump_json(by_alias=True, exclude_defaults=True)
        return Response(content, 200, named, "application/json")

    async def analyzed(bodies: list[bytes]) -> list[Response]:
        outcomes = await perspective.analyze(service, bodies, settings.drop_unsupported_attributes)
        return [each.response() if isinstance(each, Refusal) else send(each) for each in outcomes]

    @scoring_route("/predict", PredictRequest, PredictReply)
    async def predict(request: Request) -> Response:
        """Give each text a label, and a probability for each class."""
        return send(await answer_prediction(service, request.state.body))

    @scoring_route(perspective.ROUTE, AnalyzeCommentRequest, AnalyzeCommentResponse)
    async def analyze(request: Request) -> Response:
        """Score a comment in the form of Perspective API. The scores are this model's own."""
        return (await analyzed([request.state.body]))[0]

    @app.post(batches.ROUTE, response_class=Response)
    async def batch(request: Request) -> Response:
        """Answer an HTTP batch of requests for `comments:analyze`, as Google's clients send."""
        parts = batches.read_parts(request.headers.get("content-type", ""), request.state.body)
        for part in parts:
            _check_key(key, _given_keys(request) + _given_keys(part.request), is_perspective=True)
            if (part.request.method, unquote(part.request["path"])) != ("POST", perspective.ROUTE):
                raise Refusal(400, f"Each part of a batch must be a POST to {perspective.ROUTE}.")
        return batches.joined(parts, await analyzed([part.body for part in parts]))

    @app.get("/$discovery/rest", include_in_schema=False)
    async def discovery_document(request: Request, version: str = perspective.VERSION) -> Any:
        if version != perspective.VERSION:
            raise Refusal(404, f"The only version is {perspective.VERSION}.")
        root_url = settings.public_url or _root_url(request)
        return perspective.discovery_document(root_url.rstrip("/") + "/")

    @app.head("/health", include_in_schema=False)
    @app.get("/health", response_model_exclude_none=True)
    async def health() -> Health:
        """Say which model is served, and which of its classes make up each attribute."""
        model = service.description
        return Health(
            status="ok",
            fingerprint=service.fingerprint,
            classes=model.classes,
            threshold=model.hate_threshold,
            thresholds=label_thresholds(model),
            language=model.languages[0],
            languages=model.languages,
            attributes=service.attributes,
        )

    @app.get("/metrics", response_class=Response)
    async def metrics() -> Response:
        """Give counts and times, in the text format of Prometheus."""
        return Response(generate_latest(service.metrics.registry), media_type=CONTENT_TYPE_LATEST)

    @app.exception_handler(HTTPException)
    async def no_such_route(_: Request, error: HTTPException) -> Response:
        response = Refusal(error.status_code, f"{error.detail}. /docs lists the routes.").response()
        response.headers.update(error.headers or {})
        return response

    _describe_requests(app)
    app.add_middleware(_Guard, key, service.metrics, set(app.openapi()["paths"]))
    return app


def _describe_requests(app: FastAPI) -> None:
    """FastAPI cannot see the bodies that the routes parse, or the key that the guard checks."""
    _, schemas = models_json_schema(
        [(PredictRequest, "validation"), (AnalyzeCommentRequest, "validation")],
        ref_template=_SCHEMAS + "{model}",
    )
    components = app.openapi()["components"]
    components["schemas"] |= schemas["$defs"]
    components["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}


def api_key() -> str | None:
    key = os.environ.get(KEY_VARIABLE, "").strip()
    if not (key.isascii() and key.isprintable()):
        raise LongtailError(f"{KEY_VARIABLE} must be printable ASCII, to fit in a header")
    return key or None


def run(service: Service, listener: socket.socket, settings: ServerSettings) -> None:
    server = Server(build_app(service, settings))
    # uvicorn raises the signal again once it has finished the requests in hand. That is no failure.
    signal.signal(signal.SIGTERM, server.handle_exit)
    host, port = listener.getsockname()[:2]
    for name, classes in service.attributes.items():
        log.info("%s is the score for %s", name, " or ".join(classes))
    log.info(
        "serving the model %s at http://%s:%d, %s",
        service.fingerprint,
        f"[{host}]" if ":" in host else host,
        port,
        "to those with the API key" if settings.key else "with no API key",
    )
    server.run([listener])
    service.queue.close()
