"""The commands that need no window. Each imports what it needs as it runs, for a quick start."""
