"""The X API v2's lookup of posts by ID."""

import os
import re
import time
from collections.abc import Sequence
from typing import Any

import requests
from requests.adapters import HTTPAdapter
from urllib3.exceptions import MaxRetryError
from urllib3.util import Retry

from longtail.corpora.hydration.answers import Answer
from longtail.corpora.hydration.replies import answers_in, problem_kind
from longtail.corpora.hydration.settings import FieldNames
from longtail.corpora.tables.posts import objects
from longtail.runtime.console import log
from longtail.runtime.errors import LongtailError

BATCH = 100  # the most IDs that one request may hold
PRICE = 0.005  # US dollars for each post returned
TIMEOUT = 30.0  # seconds of silence
BACK_OFF = 1.0  # seconds; doubles with each retry
_WINDOW = 15 * 60  # the rate limit's period, in seconds
_MOST_WAITS = 8
_FIELDS = {
    "tweet": {"tweet.fields": "note_tweet,edit_history_tweet_ids,author_id"},
    "post": {"post.fields": "note_post,edit_history_post_ids,author_id"},
}
_REFUSALS = {
    400: "it rejects the request; try the other field names (--field-names, hydrate.field_names)",
    401: "it rejects the token; check X_BEARER_TOKEN",
    402: "the account's credits are spent; add some",
    403: "this token may not look posts up; check the app's access",
    429: "the account's usage cap is reached; wait for the next period, or raise the cap",
}


class ReplyLostError(Exception):
    """The request may have been served and charged for, but its reply did not arrive whole."""


def stopped(cause: str) -> LongtailError:
    return LongtailError(
        f"stopped asking the X API: {cause}. What was bought is stored, and the next run resumes"
    )


def has_token() -> bool:
    return bool(os.environ.get("X_BEARER_TOKEN", "").strip())


class XApi:
    def __init__(self, field_names: FieldNames) -> None:
        self._token = os.environ["X_BEARER_TOKEN"].strip().removeprefix("Bearer ")
        # requests would quote a malformed header, token and all, in its error.
        if not re.fullmatch(r"[!-~]+", self._token):
            raise LongtailError("X_BEARER_TOKEN holds spaces or odd characters; copy it again")
        base = os.environ.get("X_API_URL") or "https://api.x.com"
        self._url = base.rstrip("/").removesuffix("/2") + "/2/tweets"
        self._fields = _FIELDS[field_names]
        # Only what cannot have been charged for is retried here: failed connections and 5xx.
        retry = Retry(
            total=4,
            read=False,
            other=0,
            status_forcelist=range(500, 600),
            backoff_factor=BACK_OFF,
            respect_retry_after_header=False,
            raise_on_status=False,
        )
        self._session = requests.Session()
        self._session.auth = self._authorise  # as a header it would give way to ~/.netrc
        for scheme in ("https://", "http://"):
            self._session.mount(scheme, HTTPAdapter(max_retries=retry))

    def _authorise(self, request: requests.PreparedRequest) -> requests.PreparedRequest:
        request.headers["Authorization"] = f"Bearer {self._token}"
        return request

    def look_up(self, ids: Sequence[int]) -> list[Answer]:
        """Answers for up to BATCH IDs."""
        for _ in range(_MOST_WAITS):
            response = self._get(ids)
            reply = _json_object(response)
            if response.status_code == 200:
                if reply is None:
                    raise ReplyLostError
                return answers_in(reply, set(ids))
            problems = [reply, *objects(reply.get("errors"))] if reply else []
            if response.status_code != 429 or "usage-capped" in map(problem_kind, problems):
                cause = _REFUSALS.get(response.status_code, "it is failing; try again later")
                raise stopped(f"HTTP {response.status_code}, {cause}")
            reset = response.headers.get("x-rate-limit-reset", "")
            wait = int(reset) - time.time() if reset.isdecimal() else 60 * BACK_OFF
            wait = min(max(wait, 0), _WINDOW) + BACK_OFF  # the two clocks may differ
            log.info("the X API's rate limit is reached; waiting %.0f s", wait)
            time.sleep(wait)
        raise stopped(f"its rate limit held through {_MOST_WAITS} waits; try again later")

    def _get(self, ids: Sequence[int]) -> requests.Response:
        query = {"ids": ",".join(map(str, ids)), **self._fields}
        try:
            return self._session.get(
                self._url, params=query, timeout=TIMEOUT, allow_redirects=False
            )
        except ValueError:
            raise LongtailError("X_API_URL is not a URL; write it as https://host") from None
        except requests.RequestException as error:
            cause = error.args[0] if error.args else None
            if isinstance(cause, MaxRetryError):
                raise stopped("it cannot be reached; check the connection and X_API_URL") from None
            raise ReplyLostError from None


def _json_object(response: requests.Response) -> dict[str, Any] | None:
    try:
        content = response.json()
    except ValueError:
        return None
    return content if isinstance(content, dict) else None
