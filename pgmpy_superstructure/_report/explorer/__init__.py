"""The network as something to explore, in the report and on the page of `superstructure explore`."""
