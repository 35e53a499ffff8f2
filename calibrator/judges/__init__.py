"""Asking models for ratings."""
