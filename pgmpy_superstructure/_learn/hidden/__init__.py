"""Find the causes that no column holds, and add them to a search as columns of draws."""
