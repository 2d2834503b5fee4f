"""A search for clusters in the embedding, which abstains unless every check passes."""
