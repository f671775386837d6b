"""The analyses of the Rambutan paper, for predicted and measured maps alike."""
