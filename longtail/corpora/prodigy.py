"""Prodigy's exports, in which `label` is a question and `answer` says whether it applies."""

from collections import defaultdict
from collections.abc import Mapping

from longtail.corpora.classes import is_harmless
from longtail.corpora.line_files import with_label
from longtail.corpora.tables.columns import as_text
from longtail.corpora.tables.reader import Row

_NONE = "none"


def with_answers(files: Mapping[str, list[Row]]) -> dict[str, list[Row]]:
    """The rows of each file, where those of Prodigy's have the label that their answer gives.

    A post to which none of the labels applies gets a class of its own. The files are taken
    together, since each may ask about another label.
    """
    exports = {name: rows for name, rows in files.items() if _is_export(rows)}
    every = [row for rows in exports.values() for row in rows]
    asked = {_label(row) for row in every if "accept" not in row.cells} - {""}
    chosen = [row.cells["accept"] for row in every if isinstance(row.cells.get("accept"), list)]
    has_harmless_choice = any(is_harmless(as_text(one)) for own in chosen for one in own)
    accepted, rejected = defaultdict(set), defaultdict(set)
    for row in every:
        if _answer(row) == "accept":
            accepted[_who(row)[0]].add(_label(row))
        elif _answer(row) == "reject":
            rejected[_who(row)].add(_label(row))

    def answered(row: Row) -> Row:
        if _answer(row) == "accept":
            chose_none = row.cells.get("accept") == [] and not has_harmless_choice
            return with_label(row, _NONE) if chose_none else row
        if _answer(row) != "reject" or "accept" in row.cells:
            return with_label(row, "")
        # An annotator has one such vote: against every label, or against all that others accepted.
        own = rejected.pop(_who(row), set())
        neither = f"not_{min(asked)}" if len(asked) == 1 else _NONE
        is_vote = own and own >= (accepted[_who(row)[0]] or asked)
        return with_label(row, neither if is_vote else "")

    return {
        name: list(map(answered, own)) if name in exports else own for name, own in files.items()
    }


def _is_export(rows: list[Row]) -> bool:
    answers = set(map(_answer, rows)) - {""}
    is_label = any(row.roles.get("label") == "answer" for row in rows)
    return bool(answers) and answers <= {"accept", "reject", "ignore"} and not is_label


def _answer(row: Row) -> str:
    return as_text(row.cells.get("answer")).strip().casefold()


def _label(row: Row) -> str:
    return row.values.get("label", "")


def _who(row: Row) -> tuple[str, str]:
    """The post, and the annotator if the row names one."""
    annotator = row.cells.get("_annotator_id") or row.cells.get("_session_id")
    return row.values.get("text", ""), as_text(annotator)
