"""The steps of each kind of cohort."""
