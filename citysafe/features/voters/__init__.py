"""Reviewing voters: their figures and flags, and excluding them."""
