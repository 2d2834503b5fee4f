"""From analytes to variants, genes, and the other traits of those genes."""
