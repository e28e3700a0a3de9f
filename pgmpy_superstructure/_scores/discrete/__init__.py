"""Scores and tests for categories, from contingency tables."""
