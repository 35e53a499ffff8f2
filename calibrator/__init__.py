"""Find where LLM judges read a rubric differently, and mend it with measured edits."""
