"""A command-line checker as a source of diagnostics."""
