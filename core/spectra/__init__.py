"""Spectra: reading, preprocessing, quality checks and bands."""
