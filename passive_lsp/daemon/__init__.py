"""One process for each workspace, which keeps its servers warm between hooks, and a thin client for it."""
