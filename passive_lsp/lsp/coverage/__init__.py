"""Which files a server's silence does not vouch for, and why."""
