"""Importing images, votes and voters."""
