"""Importing images, votes and voters into a study."""
