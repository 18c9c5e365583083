"""All that differs between Linux, macOS and Windows. The daemon's transport exists only for Unix."""
