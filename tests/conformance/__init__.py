"""Plays the same few edits to every real server that can be installed. `make conformance` runs this."""
