"""Removing an erased voter from results, uploads and logs."""
