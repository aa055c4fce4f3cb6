"""Serving photos, and reviewing them in the console."""
