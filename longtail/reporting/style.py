"""The look that all pictures share."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from longtail.runtime.outputs import atomic_file

# Okabe and Ito's colours, which colour-blind readers can tell apart.
PALETTE = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9")
ROLE_COLOURS = {
    "baseline": "#777777",
    "teacher": PALETTE[0],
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
def wrapped_picture(
    target: Path, title: str, count: int, panel: tuple[float, float], most_columns: int = 3
) -> Iterator[list[Axes]]:
    """As `picture`, for `count` panels in as many rows as they need."""
    columns = min(count, most_columns)
    with picture(target, title, -(-count // columns), columns, panel) as grid:
        for axes in grid.flat[count:]:
            axes.remove()
        yield list(grid.flat[:count])
