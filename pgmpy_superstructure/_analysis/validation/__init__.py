"""How well a graph or a procedure does: scores, held-out likelihood and cross-validation."""
