"""What a Python project says of its environments, modules and checkers. Invariant: none of its code is run."""
