"""Reading and writing many rows, or one row quickly, on SQLite and PostgreSQL."""
