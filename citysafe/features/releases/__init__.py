"""Releases: a study's data in one zip that rebuilds its own scores."""
