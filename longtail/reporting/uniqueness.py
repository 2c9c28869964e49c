"""Zhang and Luo's Figure 1: how a set's tweets, and each class's, spread over uniqueness."""

from collections.abc import Mapping
from itertools import cycle
from pathlib import Path

import numpy as np
from matplotlib.ticker import PercentFormatter

from longtail.analysis.uniqueness import BINS
from longtail.reporting.style import PALETTE, picture


def draw_uniqueness(target: Path, data_set: str, counts: Mapping[str, list[int]]) -> None:
    """`counts` holds, for each class, its tweets in each bin."""
    panels = {"all tweets": np.sum(list(counts.values()), axis=0)}
    panels |= {f"class {name}": np.array(values) for name, values in counts.items()}
    shares = {name: values / max(1, values.sum()) for name, values in panels.items()}
    widest = max(values.max() for values in shares.values())
    colours = ["#333333", *(colour for colour, _ in zip(cycle(PALETTE), counts))]
    title = f"{data_set}: share of a tweet's words that occur in its class alone"
    with picture(target, title, 1, len(panels), (2.7, 3.6)) as grid:
        for axes, name, colour in zip(grid[0], panels, colours, strict=True):
            bars = axes.barh(BINS, shares[name], color=colour)
            labels = ["<1%" if 0 < share < 0.005 else f"{share:.0%}" for share in shares[name]]
            axes.bar_label(bars, labels, padding=2, fontsize=8)
            axes.set(title=f"{name} ({panels[name].sum():,})", xlim=(0, 1.2 * widest or 1))
            axes.set_xlabel("share of tweets")
            axes.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
        grid[0, 0].set_ylabel("uniqueness (upper bound of the bin)")
