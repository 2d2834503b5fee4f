"""Label-free profiles: an embedding, a deviation score, probes and clusters."""
