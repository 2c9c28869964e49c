"""Intervals for shares, which need no resampling. The bootstrap gives those of other scores."""

import numpy as np

_Z = 1.959964  # the normal quantile for 95%


def wilson_interval(share: np.ndarray, count: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Wilson's 95% interval for a share seen in `count` trials. It holds up for small counts."""
    pull = _Z**2 / count
    centre = (share + pull / 2) / (1 + pull)
    half = np.sqrt(pull * share * (1 - share) + pull**2 / 4) / (1 + pull)
    # At a share of 0 or 1, floating-point error would otherwise put an end just out of range.
    return np.clip(centre - half, 0, 1), np.clip(centre + half, 0, 1)


def share_with_interval(count: int, of: int) -> dict[str, float]:
    """The share `count / of`, with its Wilson interval and both counts."""
    low, high = map(float, wilson_interval(np.array(count / of), np.array(of)))
    return {"value": count / of, "low": low, "high": high, "count": count, "of": of}


def gap_with_interval(first: dict[str, float], second: dict[str, float]) -> dict[str, float]:
    """The difference of two results of `share_with_interval`, with Newcombe's 95% interval."""
    gap = first["value"] - second["value"]
    down = np.hypot(first["value"] - first["low"], second["high"] - second["value"])
    up = np.hypot(first["high"] - first["value"], second["value"] - second["low"])
    return {"value": gap, "low": float(gap - down), "high": float(gap + up)}
