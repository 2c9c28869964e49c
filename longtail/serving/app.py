"""The routes."""

from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi_offline import FastAPIOffline
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from pydantic import BaseModel
from pydantic.json_schema import models_json_schema
from starlette.exceptions import HTTPException

from longtail import __version__
from longtail.serving import discovery, perspective, perspective_errors, predicting
from longtail.serving.bodies import described_body, parse
from longtail.serving.guard import Guard
from longtail.serving.perspective_messages import (
    AnalyzeCommentRequest,
    AnalyzeCommentResponse,
    quote_keys,
)
from longtail.serving.predicting import PredictReply, PredictRequest
from longtail.serving.refusals import ErrorReply, Refusal
from longtail.serving.service import Service

FINGERPRINT_HEADER = "Longtail-Fingerprint"


class Health(BaseModel):
    status: str
    fingerprint: str
    classes: list[str]
    threshold: float
    language: str
    attributes: dict[str, list[str]]


def build_app(service: Service, key: str | None) -> FastAPI:
    app = FastAPIOffline(
        title="longtail", version=__version__, redoc_url=None, redirect_slashes=False
    )

    def scoring_route(path: str, request: type[BaseModel], reply: type[BaseModel]) -> Any:
        refusals: dict[int | str, Any] = {code: {"model": ErrorReply} for code in ("4XX", 503)}
        extra: dict[str, Any] = described_body(request) | (
            {"security": [{"key": []}]} if key else {}
        )
        return app.post(path, response_model=reply, responses=refusals, openapi_extra=extra)

    def send(reply: BaseModel) -> Response:
        content = reply.model_dump_json(by_alias=True, exclude_defaults=True)
        return Response(content, 200, {FINGERPRINT_HEADER: service.fingerprint}, "application/json")

    @scoring_route("/predict", PredictRequest, PredictReply)
    async def predict(request: Request) -> Response:
        """Give each text a label, and a probability for each class."""
        given = parse(PredictRequest, request.state.body, lambda problem: Refusal(422, problem))
        return send(await predicting.predict(service, given))

    @scoring_route(perspective.ROUTE, AnalyzeCommentRequest, AnalyzeCommentResponse)
    async def analyze(request: Request) -> Response:
        """Score a comment in the form of Perspective API. The scores are this model's own."""
        body = quote_keys(request.state.body)
        given = parse(AnalyzeCommentRequest, body, perspective_errors.malformed)
        return send(await perspective.analyze(service, given))

    @app.get("/$discovery/rest", include_in_schema=False)
    async def discovery_document(request: Request, version: str = discovery.VERSION) -> Any:
        if version != discovery.VERSION:
            raise Refusal(404, f"The only version is {discovery.VERSION}.")
        return discovery.discovery_document(str(request.base_url))

    @app.get("/health")
    async def health() -> Health:
        """Say which model is served, and which of its classes make up each attribute."""
        model = service.description
        return Health(
            status="ok",
            fingerprint=service.fingerprint,
            classes=model.classes,
            threshold=model.hate_threshold,
            language=model.language,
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
    app.add_middleware(Guard, key, service.metrics, set(app.openapi()["paths"]))
    return app


def _describe_requests(app: FastAPI) -> None:
    """FastAPI cannot see the bodies that the routes parse, or the key that the guard checks."""
    _, schemas = models_json_schema(
        [(PredictRequest, "validation"), (AnalyzeCommentRequest, "validation")],
        ref_template="#/components/schemas/{model}",
    )
    components = app.openapi()["components"]
    components["schemas"] |= schemas["$defs"]
    components["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
