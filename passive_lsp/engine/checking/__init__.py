"""Runs one server instance."""
