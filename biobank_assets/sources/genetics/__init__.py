"""The user's own genetic evidence: summary statistics, genotypes and tables of genes."""
