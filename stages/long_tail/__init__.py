"""The stages that only the study of Zhang and Luo (2019) has."""
