"""What the REST endpoints share: access, errors and the schema."""
