"""Searches over integer variables. They know nothing of pandas or pgmpy."""
