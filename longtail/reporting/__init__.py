"""Pictures, DVC plots and the report."""
