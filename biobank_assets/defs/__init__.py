"""The graph in Dagster. This is the only package that imports it."""
