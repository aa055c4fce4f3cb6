"""Exporting a study's tables."""
