"""The `passive-lsp` command. Each subcommand is imported only when it runs."""

import sys

_MAX_PAYLOAD_BYTES = 64 * 1024 * 1024
_BROKEN = '"passive-lsp: This stop was not checked, because the hook is broken. Run `passive-lsp doctor`."'


def main(arguments: list[str] | None = None) -> int:
    arguments = sys.argv[1:] if arguments is None else arguments
    if arguments[:1] == ["hook"] and arguments[1:] not in (["-h"], ["--help"]):
        # A hook bypasses argparse, which is slow to import and whose exit code for bad usage ends the agent's turn.
        _run_hook(arguments[1:])
        return 0
    from passive_lsp.cli.parser import run

    return run(arguments)


def _run_hook(arguments: list[str]) -> None:
    """If the hook cannot even report its own failure, a stop gets a fixed notice, which needs no import."""
    data = b""
    try:
        data = sys.stdin.buffer.read(_MAX_PAYLOAD_BYTES)
        from passive_lsp.hosts.hook import run

        run(arguments, data)
    except BaseException:
        plain = data.lower().replace(b" ", b"")
        if b'"hook_event_name":"stop"' in plain or b'"hook_event_name":"afteragent"' in plain:
            field = '"type": "progress", "message"' if arguments[:1] == ["copilot"] else '"systemMessage"'
            try:
                with open(sys.stdout.fileno(), "wb", closefd=False) as output:
                    output.write(f"{{{field}: {_BROKEN}}}\n".encode())
            except OSError:
                return
