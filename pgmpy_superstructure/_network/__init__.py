"""Graphs, the distributions of their nodes, fitting and inference. It needs neither Numba nor HiGHS."""
