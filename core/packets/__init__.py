"""Sending fields to a reader elsewhere, and merging the work that comes back."""
