"""What each agent host sends a hook, and takes back."""
