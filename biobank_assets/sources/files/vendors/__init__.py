"""Each vendor's layout, in a file of its own. Its `read` gives None for any other layout."""
