"""A run's findings as a page, a summary and the other files of its folder."""
