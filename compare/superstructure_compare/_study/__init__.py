"""What a study plans, and the folder that holds its results."""
