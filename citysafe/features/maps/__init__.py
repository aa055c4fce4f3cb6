"""The map of scores."""
