"""Normalising and word vectors."""
