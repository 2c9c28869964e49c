"""The report's pictures."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import cycle
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from longtail.core.files import atomic_file, parse_csv
from longtail.core.metrics import wilson_interval
from longtail.evaluation.metrics import BINS, FEW_TESTS
from longtail.reports.wording import as_label, per_thousand, role_name

# Okabe and Ito's colours, which colour-blind readers can tell apart.
PALETTE = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9")
_ROLE_COLOURS = {
    "baseline": "#777777",
    "teacher": PALETTE[0],
    "model": PALETTE[0],
    "student": PALETTE[1],
    "reference": PALETTE[2],
}

_STYLE = {
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": 10,
    "legend.frameon": False,
    "text.parse_math": False,  # a class may have a dollar sign in its name
}

Rows = Sequence[dict[str, str]]
HateClasses = Mapping[str, Sequence[str]]  # by test set


@contextmanager
def picture(
    target: Path, title: str, rows: int, columns: int, panel: tuple[float, float] = (4.0, 3.0)
) -> Iterator[np.ndarray]:
    """Yield a (rows, columns) array of axes, each `panel` inches, and save them as a PNG."""
    with matplotlib.rc_context(_STYLE):  # type: ignore[arg-type]
        size = (max(5.5, panel[0] * columns), panel[1] * rows + 0.4)
        figure = Figure(figsize=size, layout="constrained")
        figure.suptitle(title, fontweight="bold")
        yield figure.subplots(rows, columns, squeeze=False)
        with atomic_file(target) as path:
            figure.savefig(path, format="png", dpi=110, metadata={"Software": None})


@contextmanager
def _wrapped_picture(
    target: Path, title: str, count: int, panel: tuple[float, float], most_columns: int = 3
) -> Iterator[list[Axes]]:
    """As `picture`, for `count` panels in as many rows as they need."""
    columns = min(count, most_columns)
    with picture(target, title, -(-count // columns), columns, panel) as grid:
        for axes in grid.flat[count:]:
            axes.remove()
        yield list(grid.flat[:count])


def read_plot(path: Path, roles: Collection[str]) -> Rows:
    """Its rows, with each of the run's `roles` under the name that the reader is told."""
    return [row | {"role": role_name(row["role"], roles)} for row in parse_csv(path.read_bytes())]


def _by(rows: Rows, column: str) -> dict[str, Rows]:
    groups = defaultdict(list)
    for row in rows:
        groups[row[column]].append(row)
    return dict(groups)


def _numbers(rows: Rows, column: str) -> np.ndarray:
    return np.array([float(row[column]) for row in rows])


def draw_summary(target: Path, bars: Mapping[str, Sequence[float]]) -> None:
    """`bars` has, for a thousand posts, those found, those flagged wrongly and those missed."""
    kinds = {"hateful, and flagged": PALETTE[0], "flagged wrongly": PALETTE[4]}
    kinds["hateful, but missed"] = "#999999"
    with picture(target, "Of every 1,000 posts", 1, 1, (8.5, 0.6 + 0.5 * len(bars))) as grid:
        axes, counts = grid[0, 0], np.array(list(bars.values())).reshape(-1, len(kinds))
        places, widest = np.arange(len(bars)), counts.sum(axis=1).max(initial=1)
        for n, (kind, colour) in enumerate(kinds.items()):
            axes.barh(
                places, counts[:, n], 0.6, counts[:, :n].sum(axis=1), color=colour, label=kind
            )
        for place, row in zip(places, counts, strict=True):
            text = "  {} found, {} wrong, {} missed".format(*map(per_thousand, row))
            axes.text(row.sum(), place, text, va="center")
        axes.set_yticks(places, list(bars))
        axes.set(xlim=(0, 1.6 * widest), ylim=(max(1, len(bars)) - 0.5, -0.5), xticks=[])
        axes.spines["bottom"].set_visible(False)
        _legend_below(axes)


def draw_confusion(target: Path, rows: Rows) -> None:
    tests, roles = _by(rows, "test_set"), list(_by(rows, "role"))
    columns = len(roles)
    if len(tests) > FEW_TESTS:  # several sets then share a line, and the baseline gives way
        roles = [role for role in roles if role != "baseline"]
        columns = len(roles) * -(-3 // len(roles))
    cells = {
        f"{role} on {test}": _by(tests[test], "role")[role] for test in tests for role in roles
    }
    side = 1.5 + 0.7 * max(len(_by(panel, "actual")) for panel in cells.values())
    side = side if len(tests) <= FEW_TESTS else 0.8 * side
    title = "Confusion: tweets, and their share of the true class"
    with _wrapped_picture(target, title, len(cells), (side + 0.3, side), columns) as panels:
        for axes, (name, panel) in zip(panels, cells.items(), strict=True):
            classes = [label.replace("_or_", " or\n") for label in _by(panel, "actual")]
            # The rows' own shares are already rounded, so the labels come from the counts.
            counts = _numbers(panel, "tweets").reshape(len(classes), -1)
            shares = counts / counts.sum(axis=1, keepdims=True).clip(1)
            axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
            for ((y, x), share), cell in zip(np.ndenumerate(shares), panel, strict=True):
                colour = "white" if share > 0.55 else "black"
                text = f"{int(cell['tweets']):,}\n{share:.1%}"
                axes.text(x, y, text, ha="center", va="center", color=colour)
            slant: dict[str, Any] = {"rotation": 30, "ha": "right"} if classes[4:] else {}
            axes.set_xticks(range(len(classes)), classes, **slant)
            axes.set_yticks(range(len(classes)), classes)
            axes.set(title=name, xlabel="predicted", ylabel="true")


def _legend_below(axes: Axes) -> None:
    handles, labels = axes.get_legend_handles_labels()
    axes.figure.legend(handles, labels, loc="outside lower center", ncols=max(1, len(labels)))


def _panels(rows: Rows, classes: HateClasses) -> dict[str, Rows]:
    return {
        f"{name} on {test}": _by(test_rows, "class").get(name, [])
        for test, test_rows in _by(rows, "test_set").items()
        for name in classes[test]
    }


def draw_precision_recall(target: Path, rows: Rows, hate_classes: HateClasses) -> None:
    panels = _panels(rows, hate_classes)
    with _wrapped_picture(target, "Precision against recall", len(panels), (4.0, 3.4)) as grid:
        for axes, (title, panel) in zip(grid, panels.items(), strict=True):
            for role, points in _by(panel, "role").items():
                x, y = _numbers(points, "recall"), _numbers(points, "precision")
                axes.plot(x, y, color=_ROLE_COLOURS[role], label=role)
            axes.set(title=title, xlabel="recall", ylabel="precision", xlim=(0, 1), ylim=(0, 1.03))
        grid[0].legend(loc="best")


def draw_recall_by_uniqueness(target: Path, rows: Rows, hate_classes: HateClasses) -> None:
    panels = _panels(rows, hate_classes)
    title = "Recall by uniqueness, with 95% Wilson intervals"
    size = (5.0, 3.6) if len(panels) <= 2 else (4.2, 3.0)
    with _wrapped_picture(target, title, len(panels), size) as grid:
        for axes, (name, panel) in zip(grid, panels.items(), strict=True):
            for offset, (role, points) in enumerate(_by(panel, "role").items()):
                recall, tweets = _numbers(points, "recall"), _numbers(points, "tweets")
                low, high = wilson_interval(recall, tweets)
                places = np.arange(len(points))
                errors = np.abs([recall - low, high - recall])
                style: dict[str, Any] = {"fmt": "o", "markersize": 4, "linewidth": 1}
                style["color"] = _ROLE_COLOURS[role]
                axes.errorbar(places + 0.2 * (offset - 1), recall, errors, label=role, **style)
                axes.set_xticks(places, [f"{p['bin']}\n{p['tweets']}" for p in points])
            axes.set(title=name, ylabel="recall", ylim=(-0.03, 1.03))
            axes.set_xlabel("uniqueness bin, above its number of tweets")
        _legend_below(grid[0])


def draw_training(target: Path, rows: Rows) -> None:
    with picture(target, "Training", 1, 2, (4.0, 3.5)) as grid:
        losses, scores = grid[0]
        for role, points in _by(rows, "role").items():
            epochs = _numbers(points, "epoch")
            style = {"color": _ROLE_COLOURS[role], "marker": "o", "markersize": 3}
            for split, line in (("training", ":"), ("validation", "-")):
                values = _numbers(points, f"{split}_loss")
                losses.plot(epochs, values, linestyle=line, label=f"{role}, {split}", **style)
            scores.plot(epochs, _numbers(points, "validation_macro_f1"), label=role, **style)
        for axes, name in ((losses, "loss"), (scores, "validation macro F1")):
            axes.set(xlabel="epoch", ylabel=name, xlim=(0, None))
            if rows:
                axes.legend(loc="upper center", bbox_to_anchor=(0.5, -0.2), ncols=2)
            else:
                axes.text(0.5, 0.5, "no network was trained", ha="center")


def draw_reliability(target: Path, rows: Rows) -> None:
    tests, title = _by(rows, "test_set"), "Reliability, with 95% Wilson intervals"
    with _wrapped_picture(target, title, len(tests), (4.0, 3.6)) as grid:
        for axes, (test, panel) in zip(grid, tests.items(), strict=True):
            axes.plot([0, 1], [0, 1], ":", color="black", linewidth=0.8)
            for role, points in _by(panel, "role").items():
                mean, share = _numbers(points, "probability"), _numbers(points, "hateful_share")
                ends = wilson_interval(share, _numbers(points, "tweets"))
                errors = np.abs(np.array(ends) - share)
                style: dict[str, Any] = {"fmt": "o-", "markersize": 3, "elinewidth": 0.5}
                style |= {"linewidth": 1, "color": _ROLE_COLOURS[role]}
                axes.errorbar(mean, share, errors, label=role, **style)
            axes.set(title=test, xlabel="probability of hate", ylabel="share that is hateful")
        grid[0].legend(loc="upper left")


def draw_hatecheck(target: Path, behaviour: dict[str, Any]) -> None:
    models = behaviour["models"].items()
    results = {role: checks["hatecheck"] for role, checks in models if "hatecheck" in checks}
    titles = {"hateful": "Hateful cases flagged", "non_hateful": "Non-hateful cases let through"}
    with picture(target, "HateCheck", 1, 2, (5.4, 4.6) if results else (4.6, 0.6)) as grid:
        for axes, (label, title) in zip(grid.flat, titles.items(), strict=True):
            if not results:
                axes.set(title=f"{title}: skipped")
                axes.set_axis_off()
                continue
            order = results["teacher"][label]["functionality"]
            names = sorted(order, key=lambda name: order[name]["value"])
            for offset, (role, cases) in enumerate(results.items()):
                shares = [100 * cases[label]["functionality"][name]["value"] for name in names]
                places = np.arange(len(names)) + 0.2 * (offset - 1)
                colour, shown = _ROLE_COLOURS[role], role_name(role, results)
                axes.plot(shares, places, "o", markersize=4, color=colour, label=shown)
            axes.set_yticks(range(len(names)), [as_label(name) for name in names])
            axes.set(title=title, xlabel="% of cases", xlim=(-3, 103))
            axes.grid(axis="y", linewidth=0.4)
        if results:
            _legend_below(grid[0, 0])


def draw_uniqueness(target: Path, counts: Mapping[str, Mapping[str, list[int]]]) -> None:
    """Zhang and Luo's Figure 1. `counts` holds each source's tweets, by class and by bin."""
    panels = []
    for source, classes in counts.items():
        if len(counts) == 1:
            panels.append((source, "all tweets", np.sum(list(classes.values()), axis=0), "#333333"))
        for colour, (name, values) in zip(cycle(PALETTE), classes.items()):
            panels.append((source, f"class {name}", np.array(values), colour))
    widest = max(values.max() / max(1, values.sum()) for _, _, values, _ in panels)
    title = "Share of a tweet's words that occur in its class alone, within its source"
    with _wrapped_picture(target, title, len(panels), (2.7, 3.6), most_columns=5) as grid:
        for axes, (source, name, values, colour) in zip(grid, panels, strict=True):
            shares = values / max(1, values.sum())
            labels = ["<1%" if 0 < share < 0.005 else f"{share:.0%}" for share in shares]
            axes.bar_label(axes.barh(BINS, shares, color=colour), labels, padding=2, fontsize=8)
            axes.set(title=f"{source}\n{name} ({values.sum():,})", xlim=(0, 1.2 * widest or 1))
            axes.set_xlabel("share of tweets")
            axes.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
        grid[0].set_ylabel("uniqueness (upper bound of the bin)")
