"""The three further checks, each held against the same architecture's cell of the matrix."""

from collections.abc import Iterator, Mapping
from itertools import product
from pathlib import Path

from longtail.analysis.headlines import KEY_RESULTS
from longtail.reporting.tables import Table
from longtail.studies.long_tail.departures import departures
from longtail.studies.long_tail.results import NEW_NETWORKS, SCORES, SetResults
from longtail.studies.reports import INTERVALS
from longtail.studies.settings import AUTHORS, ORDER, Cell, LongTailStudy, VectorsCheck

_NAMES = {
    ORDER: ("Word order", "As written", "Alphabetical"),
    AUTHORS: ("Authors", "Mixed", "Kept apart"),
}
_FEW_AUTHORS = (
    "Only pooled scores are given. Where one author wrote most of a class, one fold holds out most "
    "of it, and that fold's model has next to none to learn from: the class's F1 then measures "
    "scarcity as well as authorship. The interval takes tweets as independent, so it says nothing "
    "of other authors."
)
_SENSITIVITY = (
    "Sensitivity is the size of the change in a score, up or down. Below zero, the model is less "
    "sensitive than the baseline."
)


def check_tables(
    plan: Path, study: LongTailStudy, sets: Mapping[str, SetResults]
) -> Iterator[Table]:
    control = study.vectors[0]
    for name, check in study.checks:
        if not check.architectures:
            continue
        variant = check.vectors if isinstance(check, VectorsCheck) else name
        title, before, after = _NAMES.get(name, ("Vectors", control, variant))
        cells = [
            Cell(set=check.set, arch=arch, variant=each)
            for arch, each in product(check.architectures, (control, variant))
        ]
        results = sets[check.set]
        scores = results.paired({cell.name: (cell.arch, cell.variant) for cell in cells})
        rows, sizes = [], {}
        for old, new in zip(cells[::2], cells[1::2], strict=True):
            for score in KEY_RESULTS:
                first, second = scores[old.name][score], scores[new.name][score]
                change = second - first
                sizes[old.arch, score] = abs(change)
                rows.append([old.arch, SCORES[score], first.value, second.value, change])
            if name == AUTHORS:
                rows += _class_rows(results, old, new)
        notes = [INTERVALS, *[_FEW_AUTHORS] * (name == AUTHORS), departures(plan, study, cells)]
        header = ["Model", "Score", before, after, "Change"]
        yield Table(f"check_{name}", f"{title}, on {check.set}", header, rows, notes)

        new_networks = [arch for arch in check.architectures if arch in NEW_NETWORKS]
        baselines = [arch for arch in check.architectures if arch not in NEW_NETWORKS]
        if isinstance(check, VectorsCheck) and new_networks and baselines:
            yield Table(
                "check_vectors_sensitivity",
                f"Sensitivity to {variant} for {control}, less a baseline's, on {check.set}",
                ["Model", "Baseline", *(SCORES[score] for score in KEY_RESULTS)],
                [
                    [arch, baseline, *(sizes[arch, s] - sizes[baseline, s] for s in KEY_RESULTS)]
                    for arch, baseline in product(new_networks, baselines)
                ],
                [_SENSITIVITY, *notes],
            )


def _class_rows(results: SetResults, *cells: Cell) -> Iterator[list[object]]:
    for label, name in enumerate(results.classes):
        before, after = (
            results.of_class(results.cells[cell.arch, cell.variant], "f1", label).value
            for cell in cells
        )
        yield [cells[0].arch, f"F1 of {name}", before, after, after - before]
