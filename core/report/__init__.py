"""Figures, the PDF and table exports, all drawn from one Results."""
