"""The picture of uniqueness for a combined set, whose sources each have classes of their own."""

from collections.abc import Mapping
from itertools import cycle
from pathlib import Path

import numpy as np
from matplotlib.ticker import PercentFormatter

from longtail.analysis.uniqueness import BINS
from longtail.reporting.style import PALETTE, wrapped_picture


def draw_uniqueness_by_source(target: Path, counts: Mapping[str, Mapping[str, list[int]]]) -> None:
    """`counts` holds, for each class of each source, its posts in each bin."""
    title = "Share of a post's words that occur in its class alone, within its source"
    with wrapped_picture(target, title, len(counts), (4.0, 2.6)) as panels:
        for axes, (source, classes) in zip(panels, counts.items(), strict=True):
            for colour, (name, values) in zip(cycle(PALETTE), classes.items()):
                shares, label = np.divide(values, max(1, sum(values))), f"{name} ({sum(values):,})"
                axes.plot(BINS, shares, "o-", markersize=3, color=colour, label=label)
            axes.set(title=source, ylabel="share of the class", ylim=(0, None))
            axes.set_xlabel("uniqueness (upper bound of the bin)")
            axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
            axes.legend(loc="upper right")
