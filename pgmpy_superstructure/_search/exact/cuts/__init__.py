"""COS by linear programming and cutting planes."""
