"""Readers of outside data. Each ends in a cohort or a reference table."""
