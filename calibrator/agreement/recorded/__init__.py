"""Ratings that exist already, with no project and no model."""
