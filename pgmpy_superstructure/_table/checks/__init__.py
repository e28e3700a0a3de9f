"""What is refused or pointed out when a table is read."""
