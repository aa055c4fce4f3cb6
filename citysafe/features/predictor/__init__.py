"""Models that score new photos: training, versions and predictions."""
