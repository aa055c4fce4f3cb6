"""Editing what participants read and are asked, in each language."""
