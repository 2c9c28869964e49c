"""What can be known of a tweet's ID."""

from enum import IntEnum
from typing import NamedTuple


class Status(IntEnum):
    NEVER_ASKED = 0  # or asked with no answer
    FOUND = 1
    DELETED = 2
    PROTECTED = 3  # or its author is suspended
    UNAVAILABLE = 4
    FORGOTTEN = 5

    @property
    def key(self) -> str:
        return self.name.lower()


class Answer(NamedTuple):
    id: int
    status: Status
    text: str = ""
    author: str = ""
    newest: int = 0  # shared by all versions of an edited post
