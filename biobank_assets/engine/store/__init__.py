"""A project's `data/` folder: stored partitions, models and the published warehouse."""
