"""Perspective API's errors. Its clients match their codes, types and even their words."""

from typing import Any

from longtail.serving.refusals import Refusal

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
