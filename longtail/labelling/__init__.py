"""Labelling a pool of any size: engines, the workers that run them, and the shard job."""
