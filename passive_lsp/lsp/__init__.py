"""The LSP client. Invariant: wire types end here, and a result leaves only with proof that it is final."""
