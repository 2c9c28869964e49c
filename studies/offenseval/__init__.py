"""The study of Suryawanshi et al. (2020)."""
