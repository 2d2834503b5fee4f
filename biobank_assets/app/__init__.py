"""Scores new people with a stored model: in a file, on a page, or through a JSON endpoint."""
