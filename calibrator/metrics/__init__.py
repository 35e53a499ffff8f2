"""Measures of text that need no judge."""
