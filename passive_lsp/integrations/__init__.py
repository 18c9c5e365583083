"""Agent hosts and frameworks. Invariant: this layer only delivers text, and never decides what is reported."""
