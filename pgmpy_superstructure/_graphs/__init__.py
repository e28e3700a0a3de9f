"""Learned graphs under their names: results, equivalence classes, edge strengths and drawings."""
