"""Asking the X API for tweets, within a budget, and reading its replies."""

import os
import re
import time
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import islice
from typing import Any
from urllib.parse import unquote

import requests
from requests.adapters import HTTPAdapter
from urllib3.exceptions import MaxRetryError
from urllib3.util import Retry

from longtail.core.console import as_text, log, progress
from longtail.core.errors import LongtailError
from longtail.datasets.hydration.settings import FieldNames, cost
from longtail.datasets.hydration.store import Lookup, Status, Store
from longtail.datasets.tables.json_rows import objects, own_text

Reply = dict[str, Any]

_MAX_DETAIL = 300  # characters
# Any other type of error, such as internal-error, does not mean that the post is gone.
_GONE = {
    "resource-not-found": Status.DELETED,
    "not-authorized-for-resource": Status.PROTECTED,
    "resource-unavailable": Status.UNAVAILABLE,
}
_BATCH = 100  # the most IDs that one request may hold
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
_MAX_ATTEMPTS = 3  # for an ID with a transient error, and for a request whose reply is lost


def _problems_in(reply: Reply) -> list[Reply]:
    """A refusal is itself a problem, and any reply may list more."""
    return [*objects(reply.get("errors")), reply]


def _error_type(problem: Reply) -> str:
    """The last part of an error's `type` URL. The host before it varies."""
    return str(problem.get("type", "")).rpartition("/")[2]


def _error_detail(reply: Reply, token: str) -> str:
    """X's own account of a failure as a sentence to append, or nothing if it gives none."""
    said = (problem.get(key) for problem in _problems_in(reply) for key in ("detail", "message"))
    text = "; ".join(dict.fromkeys(words for words in said if words and isinstance(words, str)))
    for spelling in (token, unquote(token)):
        text = text.replace(spelling, "[token]")
    text = " ".join("".join(c if c.isprintable() else " " for c in text).split())
    shown = text if len(text) <= _MAX_DETAIL else f"{text[:_MAX_DETAIL]}..."
    return f'. X says: "{shown}"' if text else ""


def _id(value: Any) -> int | None:
    return int(value) if re.fullmatch("[0-9]{1,19}", str(value)) else None


def _posts_in(reply: Reply) -> list[Any]:
    data = reply.get("data") or []
    return data if isinstance(data, list) else [data]


def _is_readable(post: Any) -> bool:
    return bool(own_text(post)) and _id(post.get("id")) is not None


def _parse_reply(reply: Reply, asked: Collection[int]) -> list[Lookup]:
    """The lookups in a reply, in either spelling of its fields.

    An edited post is returned under each of its IDs, so that no other version is paid for.
    An ID with a transient error gets the status NEVER_ASKED.
    """
    lookups = {}
    for problem in objects(reply.get("errors")):
        about_a_post = problem.get("resource_type", "tweet") in ("tweet", "post")
        tweet_id = _id(problem.get("resource_id") or problem.get("value"))
        if about_a_post and tweet_id is not None and tweet_id in asked:
            lookups[tweet_id] = Lookup(
                tweet_id, _GONE.get(_error_type(problem), Status.NEVER_ASKED)
            )
    by_own_id = {}  # these override what another version's edit history says of the ID
    for post in filter(_is_readable, _posts_in(reply)):
        history = post.get("edit_history_tweet_ids") or post.get("edit_history_post_ids")
        versions = [post["id"], *(history if isinstance(history, list) else ())]
        ids = [version for version in map(_id, versions) if version is not None]
        text, author = as_text(own_text(post)), as_text(_id(post.get("author_id")))
        lookups |= {i: Lookup(i, Status.FOUND, text, author, max(ids)) for i in ids}
        by_own_id[ids[0]] = lookups[ids[0]]
    return list((lookups | by_own_id).values())


class _ReplyLostError(Exception):
    """The request may have been served and charged for, but its reply did not arrive whole."""


def _stopped(cause: str) -> LongtailError:
    return LongtailError(
        f"stopped asking the X API: {cause}. The tweets fetched so far are stored, and the next "
        "run resumes from there"
    )


class _XApi:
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
        """Look up at most _BATCH IDs, waiting for the rate limit if necessary.

        urllib3 cannot do the waiting: X gives the time in x-rate-limit-reset, not in Retry-After,
        and only a 429's body tells the rate limit from the usage cap, which must stop the run.
        """
        for _ in range(_MAX_WAITS):
            response = self._get(ids)
            reply = _json_object(response)
            if response.status_code == 200:
                if reply is None:
                    raise _ReplyLostError
                return self._read(reply, ids)
            kinds = map(_error_type, _problems_in(reply or {}))
            detail = _error_detail(reply or {}, self._token)
            if response.status_code != 429 or "usage-capped" in kinds:
                cause = _CAUSE_BY_STATUS.get(response.status_code, "it is failing; try again later")
                raise _stopped(f"HTTP {response.status_code}, {cause}{detail}")
            reset = response.headers.get("x-rate-limit-reset", "")
            wait = float(reset) - time.time() if reset.isdecimal() else 60 * BACK_OFF
            wait = min(max(wait, 0), _RATE_LIMIT_PERIOD) + BACK_OFF  # the two clocks may differ
            log.info("the X API's rate limit is reached; waiting %.0f s", wait)
            time.sleep(wait)
        raise _stopped(
            f"it is still rate-limited after {_MAX_WAITS} waits; try again later{detail}"
        )

    def _read(self, reply: Reply, ids: Sequence[int]) -> list[Lookup]:
        posts = _posts_in(reply)
        if unreadable := sum(not _is_readable(post) for post in posts):
            if unreadable == len(posts):  # more such replies would be paid for in vain
                raise _stopped(
                    "no post in its reply has both an ID and a text; check X_API_URL, or try the "
                    "other field names (--field-names, hydrate.field_names)"
                )
            log.warning(
                "warning: skipped %d of the %d posts in a reply, which lack an ID or a text",
                unreadable,
                len(posts),
            )
        if not (lookups := _parse_reply(reply, set(ids))):
            detail = _error_detail(reply, self._token)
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
                raise _stopped("it cannot be reached; check the connection and X_API_URL") from None
            raise _ReplyLostError from None


def _json_object(response: requests.Response) -> Reply | None:
    try:
        content = response.json()
    except (ValueError, RecursionError):
        return None
    return content if isinstance(content, dict) else None


class BudgetedClient:
    """Asks for at most `max_posts` IDs. A lost reply counts, since X may have charged for it."""

    def __init__(self, store: Store, max_posts: int, field_names: FieldNames) -> None:
        self._store, self._max_posts, self._field_names = store, max_posts, field_names
        self.asked = 0

    def may_ask(self, count: int) -> bool:
        """Log what `count` IDs would cost, and return whether there is a budget and a token."""
        quote = f"Asking the X API for {count:,} tweets would cost at most {cost(count)}"
        if self._max_posts == 0:
            log.info(
                "%s. To allow it, set X_BEARER_TOKEN and --max-posts (hydrate.max_posts).", quote
            )
        elif not os.environ.get("X_BEARER_TOKEN", "").strip():
            log.info("%s. X_BEARER_TOKEN is not set, so none is asked for.", quote)
        else:
            allowed = min(count, self._max_posts)
            log.info("%s. Asking for %s, at most %s.", quote, f"{allowed:,}", cost(allowed))
            return True
        return False

    def ask(self, ids: Iterable[int], count: int, *, recheck: bool = False) -> Iterator[Lookup]:
        """Look up IDs that the store lacks. Each reply is stored before the next request.

        With `recheck`, stored IDs are looked up again, and the tweets that are gone are withdrawn.
        """
        client, ids = _XApi(self._field_names), iter(ids)
        with progress("asking X", "tweets", min(count, self._max_posts)) as bar:
            while batch := list(islice(ids, min(_BATCH, self._max_posts - self.asked))):
                with self._store.request_lock:
                    # Another run may have fetched some of these IDs since this one began.
                    known = {} if recheck else {a.id: a for a, _ in self._store.look_up(batch)}
                    fetched = self._ask(client, [i for i in batch if i not in known], recheck)
                yield from [*known.values(), *fetched]
                bar.update(len(batch))

    def _ask(self, client: _XApi, ids: list[int], recheck: bool) -> list[Lookup]:
        lookups: list[Lookup] = []
        lost = 0
        self.asked += len(ids)
        for _ in range(_MAX_ATTEMPTS):
            if not ids:
                break
            try:
                new = client.look_up(ids)
            except _ReplyLostError:
                lost += 1
                if lost == _MAX_ATTEMPTS or self.asked + len(ids) > self._max_posts:
                    raise _stopped("a reply stalled or was cut short") from None
                self.asked += len(ids)
                continue
            # Retry only the IDs that X reported an error for. An ID that is merely absent may
            # have been charged for, since an edited post can come back under another ID.
            ids = [lookup.id for lookup in new if lookup.status == Status.NEVER_ASKED]
            new = [lookup for lookup in new if lookup.status != Status.NEVER_ASKED]
            if recheck:
                self._store.refresh(new)
            else:
                self._store.remember(new)
            lookups += new
        return lookups
