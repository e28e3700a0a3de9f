"""Networks with parameters."""
