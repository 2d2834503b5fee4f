"""Analytes' hazard ratios: their table, and their correction by imputed values."""
