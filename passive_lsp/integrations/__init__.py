"""Agent hosts and frameworks. Invariant: nothing here decides what is news; it only carries the text."""
