"""Removing tweets from the store, on request or because they were deleted from X."""

from collections.abc import Iterable, Sequence

from longtail.corpora.hydration.answers import Lookup, Status
from longtail.corpora.hydration.budget import BudgetedClient
from longtail.corpora.hydration.settings import FieldNames
from longtail.corpora.hydration.store import open_store


def forget_ids(ids: Sequence[int]) -> int:
    return forget_tweets(Lookup(tweet_id, Status.FORGOTTEN) for tweet_id in ids)


def forget_tweets(tweets: Iterable[Lookup]) -> int:
    """Withdraw each tweet, with its status as the reason."""
    distinct = {lookup.id: lookup for lookup in tweets}
    with open_store() as store:
        store.withdraw(distinct.values())
    return len(distinct)


def forget_gone(ids: Sequence[int] | None, max_posts: int, field_names: FieldNames) -> int:
    """Ask again for `ids`, or for every stored tweet, and withdraw those that are gone.

    The least recently checked come first, so that runs with a small budget cover them all in turn.
    """
    with open_store() as store:
        order = store.held()
        if ids is not None:
            chosen = set(ids)
            known = {lookup.id for lookup, withdrawn in store.look_up(ids) if withdrawn}
            order = [*sorted(chosen - known - set(order)), *(i for i in order if i in chosen)]
        client = BudgetedClient(store, max_posts, field_names)
        if not order or not client.may_ask(len(order)):
            return 0
        return sum(lookup.status != Status.FOUND for lookup in client.recheck(order, len(order)))
