"""From a file to a DataFrame with types."""
