"""Scores and tests for measurements, from their correlations."""
