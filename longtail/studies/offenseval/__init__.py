"""The tables of the study of Suryawanshi et al. (2020)."""
