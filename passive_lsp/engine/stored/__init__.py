"""The stored forms of conversations and of the change log."""
