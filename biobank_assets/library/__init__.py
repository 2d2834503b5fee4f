"""The Python interface, which `biobank_assets` itself exports."""
