"""A study's districts."""
