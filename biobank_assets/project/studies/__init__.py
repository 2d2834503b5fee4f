"""The settings of each kind of study."""
