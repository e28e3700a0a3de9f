"""Bases, likelihoods and the one solver that every regression in NumPy uses. It imports nothing of tables."""
