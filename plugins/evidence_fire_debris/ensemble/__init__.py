"""A trained ensemble: its opinions, calibration, storage and predictions."""
