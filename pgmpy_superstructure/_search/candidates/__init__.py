"""Each variable's good parent sets: enumerated, grown in a pool, or passed on as a guide."""
