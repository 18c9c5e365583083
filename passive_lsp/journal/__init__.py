"""The record of each turn, for `passive-lsp log`."""
