"""Super-structures learned from data."""
