"""Labelling a pool of any size with a teacher, in shards."""
