"""Scoring a saved model on labelled posts, and choosing a new threshold for it."""
