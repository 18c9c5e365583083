"""Every migration of what earlier releases have stored. Each module stands in the layer of the data that it reads."""
