"""The schema of a table, and the table as arrays."""
