"""What can be said of each edge of a learned graph: whether it has an arrow, and the sign and size of its effect."""
