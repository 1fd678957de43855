"""Calibration from a standard: the axis from a material's peaks, the response from a glass."""
