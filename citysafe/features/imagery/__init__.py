"""Sampling photos from street imagery services, and screening them."""
