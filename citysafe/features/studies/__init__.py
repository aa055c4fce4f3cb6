"""Creating, opening, changing and deleting studies."""
