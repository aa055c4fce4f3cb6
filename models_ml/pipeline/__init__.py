"""The steps that all models share: splits, held-out figures, calibration, model files and serving."""
