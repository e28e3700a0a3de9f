"""The effect of a treatment on a target: what to adjust for, the estimate, its interval, and checks on it."""
