"""The study-wide figures and tables."""
