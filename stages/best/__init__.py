"""The stages that only the study of the best recipe has."""
