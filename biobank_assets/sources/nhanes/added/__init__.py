"""The variables and tables that a user adds to the NHANES cohort."""
