"""From a graph and a table to parameters, by EM where there are gaps."""
