"""Carries a panel from the cohort that measured it into one that did not."""
