"""Forgetting tweets that were withdrawn, as X's policy requires."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from longtail.core.console import as_text
from longtail.core.errors import LongtailError
from longtail.datasets.hydration.client import BudgetedClient
from longtail.datasets.hydration.settings import FieldNames
from longtail.datasets.hydration.store import Lookup, Status, open_store
from longtail.datasets.tables.files import File, Layout, display_name
from longtail.datasets.tables.ids import IdChecker
from longtail.datasets.tables.json_rows import DELETED
from longtail.datasets.tables.reader import read_rows

# Why X says to delete a tweet. With any other reason, such as deactivated, it is unavailable.
_STATUS_BY_REASON = {
    "deleted": Status.DELETED,
    "protected": Status.PROTECTED,
    "suspended": Status.PROTECTED,
}


@dataclass
class ForgetList:
    listed: list[int] = field(default_factory=list)  # X says nothing of these
    gone: list[Lookup] = field(default_factory=list)
    edited: list[int] = field(default_factory=list)
    scrubbed: int = 0  # tweets whose location was removed, which the store never holds
    invalid: int = 0  # lines of the job's input that X could not read as IDs


def read_forget_list(files: Iterable[File], layout: Layout) -> ForgetList:
    """Forgetting cannot be undone, so an action that X does not document is refused."""
    tweets = ForgetList()
    for file in files:
        checker = IdChecker(display_name(file))
        for row in read_rows(file, layout, "id", wanted=(), deletions=True):
            action, reason, error = (
                as_text(row.cells.get(key)).strip().lower() for key in ("action", "reason", "error")
            )
            if error == "invalid_id":
                tweets.invalid += 1
                continue
            if not row.values.get("id"):
                continue
            tweet_id = checker.parse(row.values["id"], row.place)
            if "scrub_geo" in (action, reason):
                tweets.scrubbed += 1
            elif action == "rehydrate":
                tweets.edited.append(tweet_id)
            elif action == "delete":
                status = _STATUS_BY_REASON.get(reason or "deleted", Status.UNAVAILABLE)
                tweets.gone.append(Lookup(tweet_id, status))
            elif DELETED in row.cells:
                tweets.gone.append(Lookup(tweet_id, Status.DELETED))
            elif action and reason:
                raise LongtailError(
                    f"{display_name(file)}: {row.place} has the action {action[:40]!r}, where X's "
                    "compliance results have delete, rehydrate or scrub_geo; remove that row, or "
                    "list only the IDs to forget"
                )
            else:
                tweets.listed.append(tweet_id)
        checker.finish()
    return tweets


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
        lookups = client.ask(order, len(order), recheck=True)
        return sum(lookup.status != Status.FOUND for lookup in lookups)
