"""The penalised additive model of one target."""
