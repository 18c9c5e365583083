"""What changed on disk. Invariant: reads the project, never writes to it, and knows no server."""
