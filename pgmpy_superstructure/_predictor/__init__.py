"""The predictor of one target: a penalised additive model, whose gaps the network fills."""
