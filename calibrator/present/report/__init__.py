"""A project as one offline HTML file."""
