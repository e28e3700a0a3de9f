"""What `analyze` adds to a learned graph: edges, effects, a predictor and their validation."""
