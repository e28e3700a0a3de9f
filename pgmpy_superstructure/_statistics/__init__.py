"""Local scores and conditional independence tests, compiled or adapted from pgmpy."""
