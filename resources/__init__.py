"""Icons, the style sheet and band assignments."""
