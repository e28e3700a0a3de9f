"""PERM: searches over orderings of the variables."""
