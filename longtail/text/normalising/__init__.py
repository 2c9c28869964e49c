"""The normalising profiles and their parts."""
