"""The typed parts of biobank.yaml that every source and study shares."""
