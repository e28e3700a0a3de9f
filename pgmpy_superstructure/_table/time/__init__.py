"""Rows as steps in time: their clock, their trends, seasons and levels, and their earlier values."""
