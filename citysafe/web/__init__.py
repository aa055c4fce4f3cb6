"""What every request passes through: the server, middleware, errors and rate limits."""
