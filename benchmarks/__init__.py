"""Scripts that measure speed and memory. Run them from the root, on an idle machine."""
