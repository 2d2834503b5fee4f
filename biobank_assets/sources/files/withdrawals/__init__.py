"""The withdrawal list, and the removal of those who are on it."""
