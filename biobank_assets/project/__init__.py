"""A whole project: reading its biobank.yaml, assembling its graph, and building it."""
