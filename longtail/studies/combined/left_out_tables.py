"""The variants' scores on the sets that they never met, and the choice between them."""

from collections.abc import Iterator
from functools import reduce

import numpy as np

from longtail.behaviour.dressing import KINDS, UNDRESSED
from longtail.corpora.combined.schemes import VALIDATION_SUFFIX
from longtail.reporting.tables import Table, cell_text
from longtail.studies.combined.results import DETOXIFY_NOTE, Area, Results, best, gain, mean
from longtail.studies.combined.settings import BASE, CombinedStudy, Run

_PARTS = {"validation": VALIDATION_SUFFIX, "test": ""}
_OUTPUTS_NOTE = (
    "AUC ranks by the probability of all that the set's hateful classes allow. The last column "
    "ranks by the probability of hate alone. A variant is listed once all its seeds have run."
)


def _auc(
    study: CombinedStudy, results: Results, variant: str, name: str, test: str, output: str
) -> Area | None:
    return mean([results.auc(Run(variant, name, seed).name, test, output) for seed in study.seeds])


def validation_means(study: CombinedStudy, results: Results) -> dict[str, Area]:
    """The mean AUC over the validation parts, for each variant whose runs are all finished."""
    tests = {name: name + VALIDATION_SUFFIX for name in study.left_out}
    means = {
        variant: mean([_auc(study, results, variant, *each, "hateful") for each in tests.items()])
        for variant in study.variants
    }
    found = [(variant, area) for variant, area in means.items() if area]
    return dict(sorted(found, key=lambda pair: -pair[1].estimate.value))


def choice(study: CombinedStudy, results: Results) -> str:
    if not (means := validation_means(study, results)):
        return "No variant has finished all its runs, so none is chosen yet."
    chosen = next(iter(means))
    text = (
        f"Of the {len(means)} variants that are finished, out of {len(study.variants)}, `{chosen}` "
        "has the highest mean AUC on the left-out sets' validation parts."
    )
    if chosen != BASE and (lead := gain(means[chosen], means.get(BASE))):
        noise = ", which is within noise" if lead.interval[0] <= 0 else ""
        text += f" It leads `{BASE}` by {cell_text(lead)}{noise}."
    return text


def left_out_tables(study: CombinedStudy, results: Results) -> Iterator[Table]:
    means = validation_means(study, results)
    yield Table(
        "choice",
        "Mean AUC on the left-out sets' validation parts",
        ["Variant", "AUC", f"Less {BASE}"],
        [
            [variant, area.estimate, None if variant == BASE else gain(area, means.get(BASE))]
            for variant, area in means.items()
        ],
    )
    for name in study.left_out:
        for part in _PARTS:
            yield _part_table(study, results, name, part)
    sources = {s: None for own in results.units.values() for s in own.get("sources", ())}
    for name, title, path in (
        ("auc", "AUC", ("auc", "hateful")),
        ("f1", "Macro F1", ("macro_f1",)),
    ):
        columns = {source: ("sources", source, *path) for source in sources}
        title += " on each training source's own validation rows"
        yield _figures_table(study, results, f"sources_{name}", title, columns)
    columns = {"Recall undressed": ("dressing", UNDRESSED, "recall")}
    columns |= {kind: ("dressing", kind, "left") for kind in KINDS}
    title = "Share of recall left under each dressing, on validation posts"
    yield _figures_table(study, results, "dressing", title, columns)


def _part_table(study: CombinedStudy, results: Results, name: str, part: str) -> Table:
    test = name + _PARTS[part]
    base, detoxify = _auc(study, results, BASE, name, test, "hateful"), results.detoxify(name, test)
    rows: list[list[object]] = []
    for variant in study.variants:
        area, hate = (_auc(study, results, variant, name, test, o) for o in ("hateful", "hate"))
        if area and hate:
            gains = None if variant == BASE else gain(area, base), gain(area, best(detoxify))
            rows.append([variant, area.estimate, *gains, hate.estimate])
    rows += [[f"Detoxify, {key}", own.estimate, None, None, None] for key, own in detoxify.items()]
    return Table(
        f"{name}_{part}",
        f"AUC on the {part} part of {name}, when it is left out",
        ["Variant", "AUC", f"Less {BASE}", "Less Detoxify", "AUC of hate alone"],
        rows,
        [_OUTPUTS_NOTE, DETOXIFY_NOTE],
    )


def _figures_table(
    study: CombinedStudy,
    results: Results,
    name: str,
    title: str,
    columns: dict[str, tuple[str, ...]],
) -> Table:
    """Each column is the figure at a path in the runs' results, averaged over the seeds."""
    rows: list[list[object]] = []
    for variant, left_out in dict.fromkeys(run[:2] for run in study.runs()):
        units = [results.units.get(Run(variant, left_out, seed).name) for seed in study.seeds]
        if all(units):
            rows.append([variant, left_out])
            for path in columns.values():
                found = [reduce(lambda own, key: (own or {}).get(key), path, u) for u in units]
                values = [figure["value"] for figure in found if figure]
                rows[-1].append(float(np.mean(values)) if values else None)
    return Table(name, title, ["Variant", "Left out", *columns], rows)
