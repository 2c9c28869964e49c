"""Reading the X API's reply to a lookup, in either spelling of its fields."""

from collections.abc import Collection
from typing import Any

from longtail.corpora.hydration.answers import Answer, Status
from longtail.corpora.tables.columns import as_text
from longtail.corpora.tables.posts import objects, own_text

# Any other kind of error, such as internal-error, says nothing of the post.
_GONE = {
    "resource-not-found": Status.DELETED,
    "not-authorized-for-resource": Status.PROTECTED,
    "resource-unavailable": Status.UNAVAILABLE,
}


def problem_kind(problem: dict[str, Any]) -> str:
    """The last part of a problem's type; the host before it varies."""
    return str(problem.get("type", "")).rpartition("/")[2]


def answers_in(reply: dict[str, Any], asked: Collection[int]) -> list[Answer]:
    """An edited post answers for each of its IDs, so that no other version of it is bought.

    An ID that met a passing error is NEVER_ASKED.
    """
    answers = {}
    for problem in objects(reply.get("errors")):
        about_a_post = problem.get("resource_type", "tweet") in ("tweet", "post")
        identity = str(problem.get("resource_id") or problem.get("value"))
        if about_a_post and identity.isdecimal() and int(identity) in asked:
            status = _GONE.get(problem_kind(problem), Status.NEVER_ASKED)
            answers[int(identity)] = Answer(int(identity), status)
    own = {}
    for post in objects(reply.get("data")):
        if (identity := str(post.get("id"))).isdecimal():
            history = post.get("edit_history_tweet_ids") or post.get("edit_history_post_ids") or ()
            ids = [
                int(version) for version in map(str, (identity, *history)) if version.isdecimal()
            ]
            text, author = as_text(own_text(post)), as_text(post.get("author_id"))
            answers |= {i: Answer(i, Status.FOUND, text, author, max(ids)) for i in ids}
            own[ids[0]] = answers[ids[0]]
    return list((answers | own).values())
