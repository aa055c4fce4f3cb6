"""Measuring scoring methods: cross-validation, accuracy, calibration and rank errors."""
