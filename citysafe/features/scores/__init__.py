"""Score runs: computing, publishing and reading them."""
