"""What a network says about some variables, given the others."""
