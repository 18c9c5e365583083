"""The operations that a model or a person can request: check, navigate, refactor and read the journal."""
