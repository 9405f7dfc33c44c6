"""Any comparison score, calibrated on pairs whose origin is known."""
