"""Trust: whether a folder's code may run, and whether the programs that its settings name are approved."""
