"""Cohorts from UK Biobank exports."""
