"""The default detector for any data: learned sparse predictors, sequential tests and invariants."""
