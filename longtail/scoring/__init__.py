"""Saved models, batching and labelled shards."""
