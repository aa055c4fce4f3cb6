"""Costa's convex hinge-loss method, with a fast solver and a reference one. Start at `fit`."""
