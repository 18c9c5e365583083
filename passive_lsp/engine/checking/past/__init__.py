"""Answers one question: what did this server say before the conversation? The answer is exact or there is none."""
