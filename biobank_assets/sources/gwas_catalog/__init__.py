"""The NHGRI-EBI GWAS Catalog."""
