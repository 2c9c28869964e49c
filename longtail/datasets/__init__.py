"""Data sets: the catalogue, users' files, hydration, splits and the pool."""
