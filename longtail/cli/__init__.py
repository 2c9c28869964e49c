"""The `longtail` command."""
