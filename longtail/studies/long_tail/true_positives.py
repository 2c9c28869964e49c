"""The paper's Figure 6: the uniqueness of hateful tweets that a model finds and the CNN misses."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from longtail.analysis.uniqueness import BINS, count_by_bin
from longtail.reporting.style import picture
from longtail.reporting.tables import Table, share
from longtail.studies.long_tail.results import PLAIN_CNN, SetResults

_CONTROL = f"all that {PLAIN_CNN} misses"


def columns(results: SetResults, archs: Sequence[str], source: str) -> dict[str, list[int]]:
    """Tweets in each bin: those that each model gains, and all that there were to gain."""
    missed = np.isin(results.true, results.hate) & ~results.hate_found(PLAIN_CNN, source)
    chosen = {arch: missed & results.hate_found(arch, source) for arch in archs}
    bins = results.tweets["bin"].to_numpy()
    return {name: count_by_bin(bins[rows]) for name, rows in (chosen | {_CONTROL: missed}).items()}


def gain_table(
    sets: Sequence[SetResults], archs: Sequence[str], source: str, departures: str
) -> Table:
    rows = []
    for results in sets:
        counts, plain = columns(results, archs, source), results.hate_found(PLAIN_CNN, source)
        at_zero = {name: share(values[0], sum(values)) for name, values in counts.items()}
        for arch in archs:
            found = results.hate_found(arch, source)
            gained, lost = int(np.sum(found & ~plain)), int(np.sum(plain & ~found))
            rows.append([results.name, arch, gained, lost, at_zero[arch], at_zero[_CONTROL]])
    return Table(
        f"true_positives-{source}",
        f"Hateful tweets gained and lost against {PLAIN_CNN}, with {source}",
        ["Set", "Model", "Gained", "Lost", "Gains at u = 0", f"Misses of {PLAIN_CNN} at u = 0"],
        rows,
        [
            "The last column is the control: gains drawn at random from the misses would have "
            "that share. Shares leave out tweets with no words.",
            departures,
        ],
    )


def draw_gains(target: Path, sets: Sequence[SetResults], archs: Sequence[str], source: str) -> None:
    title = f"Hateful tweets found that {PLAIN_CNN} misses: % of each column, with {source}"
    with picture(target, title, 1, len(sets), (0.5 + 0.5 * (len(archs) + 1), 5.2)) as grid:
        for axes, results in zip(grid[0], sets, strict=True):
            counts = columns(results, archs, source)
            matrix = np.array(list(counts.values())).T
            shares = matrix / np.maximum(1, matrix.sum(axis=0))
            axes.imshow(shares, cmap="Blues", vmin=0, vmax=1, origin="lower", aspect="auto")
            for (y, x), value in np.ndenumerate(shares):
                text = "" if not value else "<1" if value < 0.005 else f"{100 * value:.0f}"
                colour = "white" if value > 0.55 else "black"
                axes.text(x, y, text, ha="center", va="center", color=colour)
            axes.axvline(len(archs) - 0.5, color="black", linewidth=0.8)
            labels = [f"{name} ({sum(values):,})" for name, values in counts.items()]
            axes.set_xticks(range(len(counts)), labels, rotation=90)
            axes.set_yticks(range(len(BINS)), BINS)
            axes.set(title=results.name)
        grid[0, 0].set_ylabel("uniqueness (upper bound of the bin)")
