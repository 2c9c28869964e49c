"""The model card, which every model folder carries as its README."""
