"""Measurements to run by hand, as in `python -m benchmarks.app_clicks`."""
