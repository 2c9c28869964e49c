"""Metrics and uniqueness."""
