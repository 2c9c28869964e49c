"""The tables and pictures of the study of Zhang and Luo (2019)."""
