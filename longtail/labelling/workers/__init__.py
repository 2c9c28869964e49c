"""Where tweets are scored: in this process, in other processes, or on a Ray cluster."""
