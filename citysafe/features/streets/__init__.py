"""A study's walking network."""
