"""Normalising text, finding near-duplicates, and building word vectors."""
