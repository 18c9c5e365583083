"""The checks that a project declares, as entries of the server table. Invariant: files are read, and nothing is run."""
