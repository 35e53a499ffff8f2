"""Reading and writing the files that people give us."""
