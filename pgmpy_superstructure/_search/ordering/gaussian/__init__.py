"""PERM for Gaussian likelihoods, which finds parents on demand and so needs no pool."""
