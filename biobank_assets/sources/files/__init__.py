"""Cohorts from users' own files."""
