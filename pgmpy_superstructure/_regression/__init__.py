"""Bases, likelihoods and the one solver that every regression in NumPy uses. It knows arrays, and no columns."""
