"""Comparing two revisions from what Git holds of them."""
