"""What callers can do with a conversation: take turns, claim edits, and store it."""
