"""Reports, model cards and pictures."""
