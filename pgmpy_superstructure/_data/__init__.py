"""Column typing and encoding: where labels become integers."""
