"""A first biobank.yaml, drafted from a look at the files in a folder."""
