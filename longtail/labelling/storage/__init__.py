"""Where a job keeps its shards, its fitted engine and its buffered input."""
