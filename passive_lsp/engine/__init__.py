"""Joins disk, servers and core. Invariant: state changes on one event loop, and no server fault escapes."""
