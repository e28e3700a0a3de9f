"""From a DataFrame to its schema. Every column's kind is decided here, and nowhere else."""
