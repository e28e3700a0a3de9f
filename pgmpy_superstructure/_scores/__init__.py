"""Local scores and independence tests, priors, and adapters for pgmpy's objects."""
