"""The opinion ensemble: training, calibration, storage and prediction."""
