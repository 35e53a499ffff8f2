"""Everything a project remembers, in one SQLite file."""
