"""Follows the files that checkers read but git does not list: ignored, linked and generated ones."""
