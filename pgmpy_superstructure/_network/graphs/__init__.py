"""Learned graphs, equivalence classes, edge strengths, comparisons and drawings."""
