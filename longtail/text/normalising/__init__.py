"""The three normalising profiles and their parts."""
