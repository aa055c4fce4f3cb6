"""A study's data as tables for export."""
