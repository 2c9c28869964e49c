"""A client for the X API v2's lookup of posts by ID."""

import os
import re
import time
from collections.abc import Sequence

import requests
from requests.adapters import HTTPAdapter
from urllib3.exceptions import MaxRetryError
from urllib3.util import Retry

from longtail.corpora.hydration import replies
from longtail.corpora.hydration.answers import Lookup
from longtail.corpora.hydration.settings import FieldNames
from longtail.runtime.console import log
from longtail.runtime.errors import LongtailError

BATCH = 100  # the most IDs that one request may hold
PRICE = 0.005  # US dollars for each post returned
TIMEOUT = 30.0  # seconds of silence
BACK_OFF = 1.0  # seconds; doubles with each retry
_RATE_LIMIT_PERIOD = 15 * 60  # seconds
_MAX_WAITS = 8
_FIELDS = {
    "tweet": {"tweet.fields": "note_tweet,edit_history_tweet_ids,author_id"},
    "post": {"post.fields": "note_post", "expansions": "edit_history_post_ids,author_id"},
}
_CAUSE_BY_STATUS = {
    400: "it rejects the request; try the other field names (--field-names, hydrate.field_names)",
    401: "it rejects the token; check X_BEARER_TOKEN",
    402: "the account's credits are spent; add some",
    403: "this token may not look posts up; check the app's access",
    404: "it has no such address; check X_API_URL",
    429: "the account's usage cap is reached; wait for the next period, or raise the cap",
}


class ReplyLostError(Exception):
    """The request may have been served and charged for, but its reply did not arrive whole."""


def stopped(cause: str) -> LongtailError:
    return LongtailError(
        f"stopped asking the X API: {cause}. The tweets fetched so far are stored, and the next "
        "run resumes from there"
    )


def has_token() -> bool:
    return bool(os.environ.get("X_BEARER_TOKEN", "").strip())


class XApi:
    def __init__(self, field_names: FieldNames) -> None:
        self._token = os.environ["X_BEARER_TOKEN"].strip().removeprefix("Bearer ")
        # requests would quote a malformed header, token and all, in its error.
        if not re.fullmatch(r"[!-~]+", self._token):
            raise LongtailError(
                "X_BEARER_TOKEN contains spaces or invalid characters; copy it again"
            )
        base = os.environ.get("X_API_URL") or "https://api.x.com"
        self._url = base.rstrip("/").removesuffix("/2") + "/2/tweets"
        self._fields = _FIELDS[field_names]
        # urllib3 retries only what X cannot have charged for: failed connections and 5xx replies.
        # A lost reply may have been charged for, so the caller retries it within its budget.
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
        self._session.auth = self._authorise  # ~/.netrc would override a plain header
        for scheme in ("https://", "http://"):
            self._session.mount(scheme, HTTPAdapter(max_retries=retry))

    def _authorise(self, request: requests.PreparedRequest) -> requests.PreparedRequest:
        request.headers["Authorization"] = f"Bearer {self._token}"
        return request

    def look_up(self, ids: Sequence[int]) -> list[Lookup]:
        """Look up at most BATCH IDs, waiting for the rate limit if necessary.

        urllib3 cannot do the waiting: X gives the time in x-rate-limit-reset, not in Retry-After,
        and only a 429's body tells the rate limit from the usage cap, which must stop the run.
        """
        for _ in range(_MAX_WAITS):
            response = self._get(ids)
            reply = _json_object(response)
            if response.status_code == 200:
                if reply is None:
                    raise ReplyLostError
                return self._read(reply, ids)
            kinds = map(replies.error_type, replies.problems(reply or {}))
            detail = replies.detail(reply or {}, self._token)
            if response.status_code != 429 or "usage-capped" in kinds:
                cause = _CAUSE_BY_STATUS.get(response.status_code, "it is failing; try again later")
                raise stopped(f"HTTP {response.status_code}, {cause}{detail}")
            reset = response.headers.get("x-rate-limit-reset", "")
            wait = float(reset) - time.time() if reset.isdecimal() else 60 * BACK_OFF
            wait = min(max(wait, 0), _RATE_LIMIT_PERIOD) + BACK_OFF  # the two clocks may differ
            log.info("the X API's rate limit is reached; waiting %.0f s", wait)
            time.sleep(wait)
        raise stopped(f"it is still rate-limited after {_MAX_WAITS} waits; try again later{detail}")

    def _read(self, reply: replies.Reply, ids: Sequence[int]) -> list[Lookup]:
        posts = replies.posts(reply)
        if unreadable := sum(not replies.is_readable(post) for post in posts):
            if unreadable == len(posts):  # more such replies would be paid for in vain
                raise stopped(
                    "no post in its reply has both an ID and a text; check X_API_URL, or try the "
                    "other field names (--field-names, hydrate.field_names)"
                )
            log.warning(
                "warning: skipped %d of the %d posts in a reply, which lack an ID or a text",
                unreadable,
                len(posts),
            )
        if not (lookups := replies.parse_reply(reply, set(ids))):
            detail = replies.detail(reply, self._token)
            log.warning("warning: the X API gave no result for %d IDs%s", len(ids), detail)
        return lookups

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


def _json_object(response: requests.Response) -> replies.Reply | None:
    try:
        content = response.json()
    except (ValueError, RecursionError):
        return None
    return content if isinstance(content, dict) else None
