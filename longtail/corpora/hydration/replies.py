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
    """An edited post answers for each of its IDs, so that no other version of it is bought."""
    answers = {}
    for problem in objects(reply.get("errors")):
        identity, status = str(problem.get("resource_id")), _GONE.get(problem_kind(problem))
        about_a_post = problem.get("resource_type") in ("tweet", "post")
        if status and about_a_post and identity.isdecimal() and int(identity) in asked:
            answers[int(identity)] = Answer(int(identity), status)
    posts = objects(reply.get("data"))
    versions = [
        (identity, post)
        for post in posts
        for identity in post.get("edit_history_tweet_ids")
        or post.get("edit_history_post_ids")
        or ()
    ]
    for identity, post in [*versions, *((post.get("id"), post) for post in posts)]:
        if str(identity).isdecimal():
            text, author = as_text(own_text(post)), as_text(post.get("author_id"))
            answers[int(identity)] = Answer(int(identity), Status.FOUND, text, author)
    return list(answers.values())
