"""From a cohort's times, dates and diagnoses to each sample's follow-up."""
