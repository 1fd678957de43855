"""Icons, fonts, the style sheet, band assignments and the bands of the simulated contaminants."""
