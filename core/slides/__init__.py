"""Whole-slide images: reading, tiles, registration and QuPath exchange."""
