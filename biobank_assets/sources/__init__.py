"""Readers of outside data, a folder each. `kind.py` is the interface of a kind of cohort."""
