"""Networks and models as the text of files."""
