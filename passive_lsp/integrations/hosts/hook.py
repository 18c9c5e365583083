"""`passive-lsp hook HOST`.

Invariant: it exits 0 with output that the host accepts, whatever went wrong. Any other exit code ends the agent's
turn or replaces its tool's result.
"""

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from passive_lsp.integrations.hosts.routing import HookRoots

_MAX_PAYLOAD_BYTES = 64 * 1024 * 1024


def run(arguments: list[str]) -> int:
    root = host = payload = None
    try:
        from passive_lsp.daemon import lean_json
        from passive_lsp.files.root import native_path
        from passive_lsp.integrations.hosts.payloads import MOMENTS, identify, translate
        from passive_lsp.integrations.hosts.routing import HookRoots

        if len(arguments) != 1 or arguments[0] not in MOMENTS:
            raise ValueError(f"`hook` takes one of {', '.join(MOMENTS)}, not {' '.join(arguments)!r}")
        host, payload = identify(arguments[0], lean_json.loads(sys.stdin.buffer.read(_MAX_PAYLOAD_BYTES)))
        payload["cwd"] = native_path(payload.get("cwd") or os.getcwd())
        if hook := translate(host, payload):
            # The payload's `cwd` follows the agent's `cd`, and this variable does not. Gemini CLI sets it too.
            route = HookRoots(hook, payload, native_path(os.environ.get("CLAUDE_PROJECT_DIR", "")))
            root = route.home
            _ask_daemons(route, host, payload["hook_event_name"])
            if hook["moment"] == "open":  # This moment has no other reply, and comes once in a session.
                from passive_lsp.integrations.hosts.failure_notice import tell_if_nothing_is_stored

                tell_if_nothing_is_stored(host, payload, root)
    except BaseException as error:
        try:
            from passive_lsp.integrations.hosts.failure_notice import tell_person

            if host and payload and isinstance(error, Exception):
                tell_person(host, payload, root, error)
        except BaseException:  # The payload or the install is too broken even for that.
            pass
        _log_failure(root, arguments, error)
    return 0


def _ask_daemons(route: "HookRoots", host: str, event: str) -> None:
    from passive_lsp.daemon.client import DaemonClient
    from passive_lsp.integrations.hosts.payloads import encode_reply, seconds_to_answer

    def write(text: str, notice: str) -> None:
        # This flushes, since the text counts as delivered only once it is in the host's pipe.
        with open(sys.stdout.fileno(), "wb", closefd=False) as output:
            output.write(encode_reply(host, event, text, notice))

    requests, seconds = route.requests(), seconds_to_answer(host, event)
    if len(requests) > 1:
        from passive_lsp.integrations.hosts.several_roots import ask_all

        ask_all(route, requests, seconds, write)
        return
    [(root, request)] = requests.items()
    with DaemonClient(root, seconds) as client:
        if answer := client.ask(request):
            write(answer["text"], answer["notice"])
            client.confirm()


def _log_failure(root: str | None, arguments: list[str], error: BaseException) -> None:
    try:
        import logging
        from pathlib import Path

        from passive_lsp.daemon import logs
        from passive_lsp.files.root import project_root

        folder = Path(root or project_root("."))
        cause = f"The hook for {' '.join(arguments) or 'no host'} failed: {type(error).__name__}: {error}"
        logs.note(folder, "failure", cause=cause)
        logs.log_to_file(folder)
        logging.getLogger().addHandler(logging.NullHandler())
        logging.getLogger("passive_lsp").error(cause)
    except BaseException:  # Logging failed too, and the hook must still exit 0.
        pass
