"""The workspaces that one hook asks: which they are, what each is told, and how their answers become one."""
