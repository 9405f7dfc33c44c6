"""The search for the nearest input that changes a conclusion."""
