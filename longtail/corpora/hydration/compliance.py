"""Reading what to forget: a list of IDs, or the results of a batch compliance job at X."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from longtail.corpora.hydration.answers import Lookup, Status
from longtail.corpora.tables.columns import as_text
from longtail.corpora.tables.files import File, display_name
from longtail.corpora.tables.ids import IdChecker
from longtail.corpora.tables.json_formats import DELETED
from longtail.corpora.tables.layout import Layout
from longtail.corpora.tables.reader import read_rows
from longtail.runtime.errors import LongtailError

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
    found = ForgetList()
    for file in files:
        checker = IdChecker(display_name(file))
        for row in read_rows(file, layout, "id", wanted=(), deletions=True):
            action, reason, error = (
                as_text(row.cells.get(key)).strip().lower() for key in ("action", "reason", "error")
            )
            if error == "invalid_id":
                found.invalid += 1
                continue
            if not row.values.get("id"):
                continue
            tweet_id = checker.parse(row.values["id"], row.place)
            if "scrub_geo" in (action, reason):
                found.scrubbed += 1
            elif action == "rehydrate":
                found.edited.append(tweet_id)
            elif action == "delete":
                status = _STATUS_BY_REASON.get(reason or "deleted", Status.UNAVAILABLE)
                found.gone.append(Lookup(tweet_id, status))
            elif DELETED in row.cells:
                found.gone.append(Lookup(tweet_id, Status.DELETED))
            elif action and reason:
                raise LongtailError(
                    f"{display_name(file)}: {row.place} has the action {action[:40]!r}, where X's "
                    "compliance results have delete, rehydrate or scrub_geo; remove that row, or "
                    "list only the IDs to forget"
                )
            else:
                found.listed.append(tweet_id)
        checker.finish()
    return found
