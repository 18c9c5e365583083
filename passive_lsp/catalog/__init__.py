"""Which program checks which file. Invariant: starts no server, and a repository cannot choose one."""
