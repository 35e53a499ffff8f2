"""Agreement and diagnoses from existing ratings, with no project and no model."""
