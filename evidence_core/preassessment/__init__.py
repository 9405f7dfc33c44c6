"""What a model gives on simulated examinations: before the work on a case, or as a validation."""
