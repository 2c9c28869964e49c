"""Choosing the columns row by row, since each object of a JSON file has keys of its own."""

from collections.abc import Mapping, Sequence
from typing import Any

from longtail.corpora.tables.columns import Need, assign, choose_roles, matching
from longtail.runtime.errors import LongtailError


class RoleChooser:
    """An object that lacks the label's key is unlabelled, as long as some other object has it."""

    def __init__(
        self,
        need: Need,
        wanted: Sequence[str],
        given: Mapping[str, str],
        top: Sequence[Mapping[str, Any]],
    ) -> None:
        self._need, self._wanted, self._given, self._top = need, wanted, given, top
        self._names = dict.fromkeys(name for cells in top for name in cells)

    def roles(self, names: Sequence[str], place: str) -> dict[str, str]:
        wanted = self._wanted
        if "label" in wanted:
            self._names |= dict.fromkeys(matching(names, "label", self._given))
            # Another key, such as "category", must not stand in for an absent "label".
            if set(matching(list(self._names), "label", self._given)).isdisjoint(names):
                wanted = [role for role in wanted if role != "label"]
        try:
            return choose_roles(names, self._need, wanted, self._given, self._top)
        except LongtailError as error:
            raise LongtailError(f"{place}: {error}") from None

    def finish(self) -> None:
        """Refuse a label column that the user named and that no row had."""
        names = list(self._names)
        if names and "label" in self._wanted and not matching(names, "label", self._given):
            assign(names, [], ["label"], self._given)
