"""Scoring methods from the literature, against which the default is compared."""
