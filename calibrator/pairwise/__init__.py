"""Choosing between two samples, and ranking from such choices."""
