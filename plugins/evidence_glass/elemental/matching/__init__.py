"""Match criteria, which need no background."""
