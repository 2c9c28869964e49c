"""The architectures, the model folder, and scoring text with a saved model."""
