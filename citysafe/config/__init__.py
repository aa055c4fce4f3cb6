"""Settings from the environment, the database's upkeep, logging, and the list of features."""
