"""Finds the flags and the includes of C and C++ projects."""
