"""Runs one server at one root: takes in changes, chooses the next job, and publishes the results."""
