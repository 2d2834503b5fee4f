"""What `biobank init` infers from a folder's files."""
