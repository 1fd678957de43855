"""The study file: its records, schema and SQLite store."""
