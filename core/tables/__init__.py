"""A user's table as rows of cells, and cells as numbers."""
