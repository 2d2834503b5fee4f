"""The steps of each kind of study."""
