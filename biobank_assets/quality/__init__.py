"""Whether a cohort can be trusted: violations, findings, and a grade for each input."""
