"""Statistics and learners that any study may use: arrays and frames in and out, no files."""
