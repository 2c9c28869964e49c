"""Choosing the columns row by row, since each object of a JSON file has keys of its own."""

from collections.abc import Mapping, Sequence
from typing import Any

from longtail.corpora.tables.columns import (
    ANNOTATED,
    Need,
    assign,
    check_width,
    choose_roles,
    matching,
    predicted,
    remedy,
)
from longtail.corpora.tables.nested import path_hint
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
        self._labels = [role for role in wanted if role.startswith("label")]
        # A model's predictions are the truth only if the user names their column.
        self._predicted = predicted(top) if self._labels and "label" not in given else set()
        self._names = dict.fromkeys(n for cells in top for n in cells if n not in self._predicted)

    def roles(self, names: Sequence[str], place: str) -> dict[str, str]:
        try:
            check_width(names)
            wanted = [role for role in self._wanted if role not in self._labels]
            roles = choose_roles(names, self._need, wanted, self._given, self._top)
            labels = self._label_roles([name for name in names if name not in self._predicted])
            if self._predicted and not labels and not matching(list(self._names), "label", {}):
                raise LongtailError(
                    "'label' holds a model's predictions, as the p_ columns show; for the true "
                    f"labels, {remedy('label')}"
                )
            return roles | labels
        except LongtailError as error:
            raise LongtailError(f"{place}: {error}{path_hint(self._top)}") from None

    def _label_roles(self, names: Sequence[str]) -> dict[str, str]:
        roles: dict[str, str] = {}
        for role in self._labels:
            self._names |= dict.fromkeys(matching(names, role, self._given))
            # Another key, such as "category", must not stand in for an absent "label".
            found = matching(list(self._names), role, self._given)
            if not set(found).isdisjoint(names):
                # Unlike two spellings of a key, two of Label Studio's questions are two labels.
                among = list(self._names) if found[0].startswith(ANNOTATED) else names
                roles |= assign(among, [], [role], self._given)
        return roles

    def finish(self) -> None:
        """Refuse a label column that the user named and that no row had."""
        names = list(self._names)
        absent = [role for role in self._labels if not matching(names, role, self._given)]
        try:
            assign(names, [], absent if names else [], self._given)
        except LongtailError as error:
            raise LongtailError(f"{error}{path_hint(self._top)}") from None
