"""Estimates from a complex survey: weights, design-based variance, and a paper's tables."""
