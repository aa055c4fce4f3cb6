"""What all models share: splits, held-out figures, calibration, files and serving."""
