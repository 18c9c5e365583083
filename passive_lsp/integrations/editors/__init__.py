"""What we put into editors: the VS Code extension, and the code that packs and installs it."""
