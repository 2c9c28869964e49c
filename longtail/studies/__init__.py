"""What the two studies need beyond the pipeline."""
