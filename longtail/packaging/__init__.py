"""Turning trained weights into a model folder, with its calibration, thresholds and card."""
