"""Scores and tests for categories together with measurements."""
