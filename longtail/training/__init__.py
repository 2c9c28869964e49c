"""Fitting networks and the scikit-learn baseline."""
