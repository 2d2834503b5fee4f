"""Finds the releases of NHANES and their files, at CDC or in a folder."""
