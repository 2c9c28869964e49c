"""Finding tweets by ID: in the store, in archives and at the X API."""
