"""COS: searches that end in a proof or a bound."""
