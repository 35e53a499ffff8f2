"""Rubrics and ratings on their way out."""
