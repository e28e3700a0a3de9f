"""Each variable's good parent sets: enumerated, or grown on demand."""
