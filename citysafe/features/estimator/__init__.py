"""Costa's estimator, which scores a place from classes, reports and ratings."""
