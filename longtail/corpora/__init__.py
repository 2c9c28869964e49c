"""Data sets: the catalogue, downloads, users' tables, hydration, splits and the pool."""
