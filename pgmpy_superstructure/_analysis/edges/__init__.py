"""What can be said of each edge of a learned graph: the tests behind its arrow, and its effect."""
