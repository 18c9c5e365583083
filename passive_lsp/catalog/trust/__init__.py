"""Decides what a project may run only with the user's approval, and stores those approvals."""
