"""Asks git what it holds and what it has done, and runs no program that a repository names."""
