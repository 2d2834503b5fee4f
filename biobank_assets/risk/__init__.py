"""Absolute risk at fixed horizons, with censoring and competing events."""
