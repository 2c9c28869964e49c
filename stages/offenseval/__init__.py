"""The stages that only the study of Suryawanshi et al. (2020) has."""
