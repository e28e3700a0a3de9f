"""From a file to a typed DataFrame. Only delimited text is parsed for types; other formats bring their own."""
