"""Transfer methods that align two assays in one space, and the analyses that compare them."""
