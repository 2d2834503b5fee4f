"""Models of responses on exposures, for the kind `regression` and a survival study's exposures."""
