"""The commands that run the server and its workers."""
