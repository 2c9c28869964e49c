"""The stages that only the study of several data sets has."""
