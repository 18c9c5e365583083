"""The hook protocol of each agent host: the payloads that it sends and the replies that it accepts."""
