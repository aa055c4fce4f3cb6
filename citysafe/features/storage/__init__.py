"""Upkeep of the file storage: its check at startup, deferred deletes, and repair of lost files."""
