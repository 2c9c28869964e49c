"""Spending money at the X API, within what the user allowed."""

from collections.abc import Iterable, Iterator
from itertools import islice

from longtail.corpora.hydration import api
from longtail.corpora.hydration.answers import Answer, Status
from longtail.corpora.hydration.settings import FieldNames
from longtail.corpora.hydration.store import Store
from longtail.runtime.console import log, progress

_TRIES = 3  # for an ID that gets no answer, and for a reply that is lost


def cost(posts: int) -> str:
    """The most that so many posts cost, rounded up to a cent."""
    return f"${-(-posts * round(api.PRICE * 1000) // 10) / 100:,.2f}"


class Buyer:
    """Asks for at most `max_posts` IDs. A lost reply counts, since X may have charged for it."""

    def __init__(self, store: Store, max_posts: int, field_names: FieldNames) -> None:
        self._store, self._max_posts, self._field_names = store, max_posts, field_names
        self.asked = 0

    def may_ask(self, count: int) -> bool:
        """Say what `count` IDs would cost, and whether any will be asked for."""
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

    def buy(self, ids: Iterable[int], count: int) -> Iterator[Answer]:
        """Answers for IDs that the store lacks, each stored before the next request is sent."""
        return self._ask_all(ids, count, again=False)

    def recheck(self, ids: Iterable[int], count: int) -> Iterator[Answer]:
        """Fresh answers for IDs that the store holds; those that are gone are withdrawn."""
        return self._ask_all(ids, count, again=True)

    def _ask_all(self, ids: Iterable[int], count: int, again: bool) -> Iterator[Answer]:
        client, ids = api.XApi(self._field_names), iter(ids)
        with progress("asking X", "tweets", min(count, self._max_posts)) as bar:
            while batch := list(islice(ids, min(api.BATCH, self._max_posts - self.asked))):
                with self._store.buying:
                    # Another run may have bought some of them since this one began.
                    known = [] if again else [answer for answer, _ in self._store.look_up(batch)]
                    bought = self._ask(client, _without(batch, known), again)
                yield from known + bought
                bar.update(len(batch))

    def _ask(self, client: api.XApi, ids: list[int], again: bool) -> list[Answer]:
        answers: list[Answer] = []
        lost = 0
        self.asked += len(ids)
        for _ in range(_TRIES):
            if not ids:
                break
            try:
                new = client.look_up(ids)
            except api.ReplyLostError:
                lost += 1
                if lost == _TRIES or self.asked + len(ids) > self._max_posts:
                    raise api.stopped("a reply stalled or was cut short") from None
                self.asked += len(ids)
                continue
            # Only these are known to be free: a post might have come under an ID not its own.
            ids = [answer.id for answer in new if answer.status == Status.NEVER_ASKED]
            new = [answer for answer in new if answer.status != Status.NEVER_ASKED]
            if again:
                self._store.withdraw(answer for answer in new if answer.status != Status.FOUND)
            self._store.remember(new)
            answers += new
        return answers


def _without(ids: list[int], answers: list[Answer]) -> list[int]:
    answered = {answer.id for answer in answers}
    return [identity for identity in ids if identity not in answered]
