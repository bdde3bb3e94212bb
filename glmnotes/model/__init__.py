"""A model, and its log-likelihood, score and information at a point. Start at point.py."""
