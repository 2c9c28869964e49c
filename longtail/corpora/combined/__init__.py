"""Several labelled sets as one: their settings, label schemes, loading and splitting."""
