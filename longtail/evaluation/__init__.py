"""Metrics, intervals, thresholds, verdicts and comparisons."""
