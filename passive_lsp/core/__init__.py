"""What is news and how it reads. Invariant: no I/O, no clock, no LSP types."""
