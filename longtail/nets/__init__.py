"""One file per architecture, each with a `Net` and its typed settings."""
