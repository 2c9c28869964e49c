"""The study of Zhang and Luo (2019)."""
