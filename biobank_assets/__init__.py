"""Carry an expensive assay into a large cohort, and test whether it helps."""
