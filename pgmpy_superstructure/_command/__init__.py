"""The flags and the console."""
