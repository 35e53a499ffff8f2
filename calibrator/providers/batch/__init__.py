"""Providers' batch services."""
