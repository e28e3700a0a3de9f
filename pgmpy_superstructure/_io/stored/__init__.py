"""The formats in which models and predictors are stored, with their versions."""
