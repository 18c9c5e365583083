"""What the engine needs of anything that finds problems in files. The LSP client is one implementation."""


class ServerGone(Exception):
    """The process could not be started, has exited, or cannot be talked to."""


class NoAnswer(Exception):
    """The server is running, but gave no final answer for some of the files. The message says why."""


class ServerTimeout(NoAnswer):
    """The deadline passed."""


class ServerUnhealthy(NoAnswer):
    """The server has said that it cannot do its job, so its answers would call every file clean."""
