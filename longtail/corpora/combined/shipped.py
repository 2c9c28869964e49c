"""`data.sources` as params.yaml ships it, to tell whether it was changed. A test keeps it so."""

from typing import Any

_NOT_HATE = ["neither", "offensive"]
_ABUSE = ["offensive", "hate"]
_BINARY = {"hate": ["hate"], "not_hate": _NOT_HATE}

SHIPPED_SOURCES: dict[str, dict[str, Any]] = {
    "dynahate": {"allows": _BINARY},
    "measuring": {"allows": _BINARY},
    "hatemoji": {"allows": _BINARY},
    "edos": {"allows": {"sexist": _ABUSE, "not_sexist": _NOT_HATE}},
    "waseem": {
        "allows": {"racism": ["hate"], "sexism": _ABUSE, "neither": _NOT_HATE},
        "by_author": True,
    },
    "olid": {"allows": {"NOT": ["neither"], "OFF": ["offensive"], "OFF/GRP": _ABUSE}},
    "davidson": {"allows": {"hate": ["hate"], "offensive": ["offensive"], "neither": ["neither"]}},
    "moderation": {"allows": _BINARY, "use": "test"},
}
