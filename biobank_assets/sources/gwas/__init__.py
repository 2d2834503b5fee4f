"""Genetic associations: the GWAS Catalog, summary statistics, and plink2 on genotypes."""
