"""The discovery document, from which Google's client libraries build a client."""

from typing import Any

from pydantic.json_schema import models_json_schema

from longtail.serving.perspective import ROUTE
from longtail.serving.perspective_messages import AnalyzeCommentRequest, AnalyzeCommentResponse

VERSION = "v1alpha1"


def _schema(given: dict[str, Any]) -> dict[str, Any]:
    """A JSON schema in the discovery format, which has no null and no choice of types."""
    given = given | given.get("anyOf", [{}])[0]
    own = {key: given[key] for key in ("$ref", "type", "enum", "description") if key in given}
    for key in ("items", "additionalProperties"):
        if isinstance(given.get(key), dict):
            own[key] = _schema(given[key])
    if "properties" in given:
        own["properties"] = {name: _schema(each) for name, each in given["properties"].items()}
    return own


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
    query = {"key": "string", "alt": "string", "quotaUser": "string", "prettyPrint": "boolean"}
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
        "parameters": {name: {"type": kind, "location": "query"} for name, kind in query.items()},
        "schemas": {name: {"id": name, **_schema(own)} for name, own in schemas["$defs"].items()},
        "resources": {"comments": {"methods": {"analyze": analyze}}},
    }
