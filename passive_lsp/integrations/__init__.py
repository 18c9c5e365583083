"""Frameworks, MCP and editors. Invariant: this layer only delivers text, and never decides what is reported."""
