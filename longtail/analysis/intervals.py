"""Confidence intervals."""

import numpy as np

_Z = 1.959964  # the normal quantile for 95%


def wilson_interval(share: np.ndarray, count: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Wilson's 95% interval for a share seen in `count` trials. It holds up for small counts."""
    pull = _Z**2 / count
    centre = (share + pull / 2) / (1 + pull)
    half = np.sqrt(pull * share * (1 - share) + pull**2 / 4) / (1 + pull)
    return centre - half, centre + half
