"""One file for each network, with a `Net` and its typed settings."""
