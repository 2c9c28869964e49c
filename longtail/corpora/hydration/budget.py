"""Paid lookups at the X API, within the user's budget and never twice for one ID."""

from collections.abc import Iterable, Iterator
from itertools import islice

from longtail.corpora.hydration import api
from longtail.corpora.hydration.answers import Lookup, Status
from longtail.corpora.hydration.settings import FieldNames
from longtail.corpora.hydration.store import Store
from longtail.runtime.console import log, progress

_MAX_ATTEMPTS = 3  # for an ID with a transient error, and for a request whose reply is lost


def cost(posts: int) -> str:
    """The highest possible price of this many posts, rounded up to a cent."""
    return f"${-(-posts * round(api.PRICE * 1000) // 10) / 100:,.2f}"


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
        elif not api.has_token():
            log.info("%s. X_BEARER_TOKEN is not set, so none is asked for.", quote)
        else:
            allowed = min(count, self._max_posts)
            log.info("%s. Asking for %s, at most %s.", quote, f"{allowed:,}", cost(allowed))
            return True
        return False

    def buy(self, ids: Iterable[int], count: int) -> Iterator[Lookup]:
        """Look up IDs that the store lacks. Each reply is stored before the next request."""
        return self._ask_all(ids, count, recheck=False)

    def recheck(self, ids: Iterable[int], count: int) -> Iterator[Lookup]:
        """Look up stored IDs again, and withdraw the tweets that are gone."""
        return self._ask_all(ids, count, recheck=True)

    def _ask_all(self, ids: Iterable[int], count: int, recheck: bool) -> Iterator[Lookup]:
        client, ids = api.XApi(self._field_names), iter(ids)
        with progress("asking X", "tweets", min(count, self._max_posts)) as bar:
            while batch := list(islice(ids, min(api.BATCH, self._max_posts - self.asked))):
                with self._store.request_lock:
                    # Another run may have fetched some of these IDs since this one began.
                    known = [] if recheck else [lookup for lookup, _ in self._store.look_up(batch)]
                    fetched = self._ask(client, _without(batch, known), recheck)
                yield from known + fetched
                bar.update(len(batch))

    def _ask(self, client: api.XApi, ids: list[int], recheck: bool) -> list[Lookup]:
        lookups: list[Lookup] = []
        lost = 0
        self.asked += len(ids)
        for _ in range(_MAX_ATTEMPTS):
            if not ids:
                break
            try:
                new = client.look_up(ids)
            except api.ReplyLostError:
                lost += 1
                if lost == _MAX_ATTEMPTS or self.asked + len(ids) > self._max_posts:
                    raise api.stopped("a reply stalled or was cut short") from None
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


def _without(ids: list[int], lookups: list[Lookup]) -> list[int]:
    known = {lookup.id for lookup in lookups}
    return [tweet_id for tweet_id in ids if tweet_id not in known]
