"""Takes a conversation's turns."""
