"""Simulated cohorts with planted truths, written as ordinary files."""
