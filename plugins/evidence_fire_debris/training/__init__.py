"""Training an ensemble, and validating it on samples that it never saw."""
