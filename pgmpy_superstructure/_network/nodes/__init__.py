"""The forms that a variable's distribution can take given its parents, and the rule that chooses among them."""
