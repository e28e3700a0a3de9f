"""A treatment's effect: identify what to adjust for, estimate the effect, and check it."""
