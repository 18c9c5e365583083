"""Decides which problems are new, and how they read. Invariant: no I/O, no clock, no LSP types."""
