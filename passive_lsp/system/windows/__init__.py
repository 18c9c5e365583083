"""What only Windows needs. Each module asserts that, which also tells mypy to skip it on other systems."""
