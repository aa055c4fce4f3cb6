"""Topic modelling of citizen reports (Costa 2019, 6.1)."""
