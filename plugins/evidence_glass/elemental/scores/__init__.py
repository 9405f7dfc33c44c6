"""The three methods that give a pair of glasses a raw value."""
