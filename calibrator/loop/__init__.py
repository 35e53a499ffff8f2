"""The calibration loop."""
