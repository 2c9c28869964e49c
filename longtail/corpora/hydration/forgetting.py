"""Making the store follow deletions."""

from collections.abc import Sequence

from longtail.corpora.hydration.answers import Answer, Status
from longtail.corpora.hydration.buying import Buyer
from longtail.corpora.hydration.settings import FieldNames
from longtail.corpora.hydration.store import open_store


def forget_ids(ids: Sequence[int]) -> int:
    distinct = set(ids)
    with open_store() as store:
        store.withdraw(Answer(identity, Status.FORGOTTEN) for identity in distinct)
    return len(distinct)


def forget_gone(ids: Sequence[int] | None, max_posts: int, field_names: FieldNames) -> int:
    """Ask again for `ids`, or for every stored tweet, and withdraw those that are gone.

    Those unchecked for longest come first, so that runs on a small budget take turns through all.
    """
    with open_store() as store:
        order = store.held()
        if ids is not None:
            chosen = set(ids)
            known = {answer.id for answer, withdrawn in store.look_up(ids) if withdrawn}
            order = [*sorted(chosen - known - set(order)), *(i for i in order if i in chosen)]
        buyer = Buyer(store, max_posts, field_names)
        if not order or not buyer.may_ask(len(order)):
            return 0
        return sum(answer.status != Status.FOUND for answer in buyer.recheck(order, len(order)))
