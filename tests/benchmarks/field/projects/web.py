"""TypeScript projects and frameworks."""

PROJECTS = []
