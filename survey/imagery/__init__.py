"""Sampling photos from street imagery services."""
