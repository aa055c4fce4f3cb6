"""The console's first page on a study: its checklist, counts and charts."""
