"""The kinds of study, a folder each, and what they share. `kind.py` is their interface."""
