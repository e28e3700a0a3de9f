"""From a DataFrame and options to a result."""
