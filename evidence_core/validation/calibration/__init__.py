"""From scores to bounded likelihood ratios."""
