"""Measuring and diagnosing ratings, whoever gave them."""
