"""Opens a file of any format and layout as a table of samples."""
