"""Scoring through providers' batch services."""
