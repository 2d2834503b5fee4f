"""Gets the files of a public service: over HTTP into a cache, or from a local copy."""
