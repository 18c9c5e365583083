"""The library's public classes: workspaces and conversations."""
