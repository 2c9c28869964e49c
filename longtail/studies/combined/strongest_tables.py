"""The strongest recipe's teacher and student, beside Detoxify and the shared tasks' winners."""

from collections.abc import Iterator

from longtail.analysis.bootstrap import Estimate, bootstrap
from longtail.reporting.tables import Table
from longtail.studies.combined.results import DETOXIFY_NOTE, Results, best, gain, stored
from longtail.studies.combined.settings import ROLES
from longtail.studies.leaderboard import WINNERS

_DETOXIFY = "Detoxify"
_MODELS = (*ROLES, _DETOXIFY)
_GAINS = [f"{role} less {_DETOXIFY}" for role in ROLES]
_FLAGS_NOTE = "Detoxify flags a post when its toxic output is above 0.5."
_ROWS_NOTE = "A difference is given only where both models scored the same rows."
_CLASSES_NOTE = (
    "Each set is scored as its hateful classes against the rest. For OLID and OffensEval 2020, "
    "offensive and hate are joined."
)


def strongest_tables(results: Results) -> Iterator[Table]:
    units = {name: own for name, own in results.units.items() if name.startswith("strongest-")}
    tests = [test for own in units.values() for test in own["sets"]]
    others = {name: own for name, own in results.units.items() if name.startswith("detoxify-")}
    tests += [t for name, own in others.items() for t in own.get("sets", ()) if name.endswith(t)]
    tests = list(dict.fromkeys(tests))
    yield Table(
        "strongest_auc",
        "The strongest recipe: AUC on each test set",
        ["Set", *ROLES, "Detoxify, identity_hate", "Detoxify, toxic", *_GAINS],
        [_auc_row(results, test) for test in tests],
        [DETOXIFY_NOTE, _ROWS_NOTE],
    )
    notes = [_CLASSES_NOTE, _FLAGS_NOTE, _ROWS_NOTE]
    yield Table(
        "strongest_macro_f1",
        "The strongest recipe: macro F1 on each test set",
        ["Set", *_MODELS, *_GAINS, "The shared task's winner"],
        [[*_f1_row(results, test, "macro_f1"), WINNERS.get(test)] for test in tests],
        notes,
    )
    yield Table(
        "strongest_hate_f1",
        "The strongest recipe: hate F1 on each test set",
        ["Set", *_MODELS, *_GAINS],
        [_f1_row(results, test, "hate_f1") for test in tests],
        notes,
    )
    figures = [units.get(f"strongest-{role}", {}).get("behaviour", {}) for role in ROLES]
    figures.append({k: v for own in others.values() for k, v in own.get("behaviour", {}).items()})
    names = dict.fromkeys(name for own in figures for name in own)
    yield Table(
        "strongest_behaviour",
        "The strongest recipe: behavioural tests",
        ["Figure", *_MODELS],
        [[name, *(stored(own.get(name)) for own in figures)] for name in names],
        [
            "HateCheck's figures are accuracies. Those for dialect and everyday are the shares of "
            "harmless tweets that are flagged as hate, or under offence_or_hate as either.",
            _FLAGS_NOTE,
        ],
    )


def _auc_row(results: Results, test: str) -> list[object]:
    ours = [results.auc(f"strongest-{role}", test, "hateful") for role in ROLES]
    detoxify = results.detoxify(test, test)
    areas = [*ours, detoxify.get("identity_hate"), detoxify.get("toxic")]
    gains = [gain(area, best(detoxify)) for area in ours]
    return [test, *(area.estimate if area else None for area in areas), *gains]


def _f1_row(results: Results, test: str, measure: str) -> list[object]:
    units = [*(f"strongest-{role}" for role in ROLES), f"detoxify-{test}"]
    scored = {
        m: rows for m, u in zip(_MODELS, units, strict=True) if (rows := results.rows(u, test))
    }
    scores: dict[str, Estimate] = {}
    for digest, rows in {rows.digest: rows for rows in scored.values()}.items():
        flags = {m: own.flagged.astype(int) for m, own in scored.items() if own.digest == digest}
        found = bootstrap(rows.hateful.astype(int), flags, 2, [1])
        scores |= {model: own[measure] for model, own in found.items()}
    digests = {model: rows.digest for model, rows in scored.items()}
    paired = [role for role in ROLES if role in digests and digests[role] == digests.get(_DETOXIFY)]
    gains = [scores[role] - scores[_DETOXIFY] if role in paired else None for role in ROLES]
    return [test, *map(scores.get, _MODELS), *gains]
