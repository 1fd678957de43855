"""Raman maps: their grid, their alignment with a slide, and what is drawn and measured on them."""
