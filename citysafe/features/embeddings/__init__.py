"""Frozen embeddings of a study's photos, which scores and models share."""
