"""Hold a graph that the user drew against the rows."""
