"""Decides whose each change is, and whose change caused a problem."""
