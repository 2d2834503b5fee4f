"""NHANES, from the files that CDC publishes to harmonised tables and a cohort."""
